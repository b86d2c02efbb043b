// The only file that includes Beast, which is slow to compile.
#include "gateway/http/session.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/serializer.hpp>
#include <boost/beast/http/string_body.hpp>

#include "gateway/http/routes.hpp"

namespace millrace::http {
namespace {

namespace beast = boost::beast;
namespace wire = boost::beast::http;

constexpr std::size_t max_header_bytes = 16 * 1024;
/// A body must move this much in each timeout, in either direction.
constexpr std::size_t piece_bytes = 64 * 1024;
constexpr std::chrono::seconds linger_time{2};

constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Serialises everything except a `long_body`.
std::string serialised(Response response, bool keep_alive, bool head_only) {
    wire::response<wire::string_body> message;
    message.result(response.status);
    message.set(wire::field::content_type, response.content_type);
    message.set(wire::field::cache_control, "no-store");
    message.set("X-Content-Type-Options", "nosniff");
    message.set("Content-Security-Policy", content_security_policy);
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(keep_alive);
    message.content_length(response.body.size() + response.long_body.size_bytes);
    if (!head_only) message.body() = std::move(response.body);

    std::string bytes;
    wire::response_serializer<wire::string_body> serializer(message);
    for (beast::error_code error; !error && !serializer.is_done();) {
        const std::size_t before = bytes.size();
        serializer.next(error, [&](beast::error_code&, const auto& buffers) {
            for (const boost::asio::const_buffer buffer : buffers)
                bytes.append(static_cast<const char*>(buffer.data()), buffer.size());
        });
        if (bytes.size() > before) serializer.consume(bytes.size() - before);
    }
    return bytes;
}

/// A client's socket, which gives up on one that is slow.
class PacedSocket {
public:
    PacedSocket(int socket, const Waiter& waiter) : socket_(socket), waiter_(waiter) {}

    /// From now, each `piece_bytes` must pass within `timeout`.
    void pace(std::chrono::seconds timeout) {
        timeout_ = timeout;
        deadline_ = from_now(timeout);
        moved_bytes_ = 0;
    }

    /// Adds to `received`. False if the client has closed its end.
    bool receive() {
        for (;;) {
            if (!waiter_.wait(socket_, POLLIN, deadline_)) reject(code::too_slow, "the request came too slowly");
            const auto space = received.prepare(piece_bytes);
            const ssize_t count = ::recv(socket_, space.data(), space.size(), 0);
            if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
            if (count <= 0) return false;
            received.commit(count);
            count_moved(count);
            return true;
        }
    }

    /// False if the client left, or read too slowly.
    bool send(std::string_view bytes) {
        pace(timeout_);
        while (!bytes.empty()) {
            const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
            if (count >= 0) {
                bytes.remove_prefix(count);
                count_moved(count);
            } else if ((errno != EAGAIN && errno != EINTR) || !waiter_.wait(socket_, POLLOUT, deadline_)) {
                return false;
            }
        }
        return true;
    }

    /// Closing with bytes unread resets the connection, and the client may then never see the answer.
    void linger() {
        ::shutdown(socket_, SHUT_WR);
        pace(linger_time);
        for (const Deadline end = deadline_; from_now({}) < end && receive();) received.clear();
    }

    beast::flat_buffer received;

private:
    void count_moved(std::size_t bytes) {
        if ((moved_bytes_ += bytes) >= piece_bytes) pace(timeout_);
    }

    int socket_;
    const Waiter& waiter_;
    std::chrono::seconds timeout_{};
    Deadline deadline_;
    std::size_t moved_bytes_ = 0;
};

}  // namespace

/// One request and its response.
class Session::Exchange {
public:
    Exchange(Session& session, PacedSocket& socket) : session_(session), socket_(socket) {
        parser_.header_limit(max_header_bytes);
        parser_.body_limit(UINT64_MAX);  // A route reads as much as it allows.
    }

    /// Returns whether the connection can take another request.
    bool run() {
        Service& service = session_.service_;
        Response response;
        try {
            if (!read_header()) return false;
            response = answer(service, request(), session_.socket_.get());
        } catch (const Rejection& rejection) {
            if (!parser_.got_some()) return false;
            response = error_response(rejection.code(), rejection.what());
            is_sound_ = false;
        }
        ++service.responses_by_status.at(response.status);
        const bool keep_alive = is_sound_ && parser_.is_done() && parser_.keep_alive() && parser_.get().version() == 11;
        if (!send(std::move(response), keep_alive)) return false;
        if (!keep_alive) socket_.linger();
        return keep_alive;
    }

private:
    [[nodiscard]] std::chrono::seconds timeout() const {
        return std::chrono::seconds(session_.service_.settings()->timeout_s);
    }

    bool send(Response response, bool keep_alive) {
        const bool head_only = parser_.get().method() == wire::verb::head;
        const LongBody rest = head_only ? LongBody{} : response.long_body;
        if (!socket_.send(serialised(std::move(response), keep_alive, head_only))) return false;
        for (std::uint64_t offset = 0; offset < rest.size_bytes;) {
            const std::string piece = rest.piece_at(offset);
            if (!socket_.send(piece)) return false;
            offset += piece.size();
        }
        return true;
    }

    /// Gives the parser what has arrived, or waits for more if it can use none. False if the client has closed its end.
    bool advance() {
        beast::error_code error = wire::error::need_more;
        if (socket_.received.size() > 0) {
            error = {};
            socket_.received.consume(parser_.put(socket_.received.data(), error));
        }
        if (!error || error == wire::error::need_buffer) return true;
        // Beast bounds neither a chunk's header nor the trailer.
        if (error == wire::error::header_limit ||
            (error == wire::error::need_more && socket_.received.size() > max_header_bytes))
            reject(code::headers_too_large, "the headers are over {} bytes", max_header_bytes);
        if (error != wire::error::need_more) reject(code::bad_request, "this is not HTTP/1.1: {}", error.message());
        return socket_.receive();
    }

    /// False if there is nobody to answer.
    bool read_header() {
        Deadline since = from_now({});
        session_.idle_since_ = since;
        socket_.pace(timeout());
        while (!parser_.is_header_done()) {
            if (!advance()) return false;
        }
        return session_.idle_since_.compare_exchange_strong(since, Deadline::max());
    }

    Request request() {
        const auto& message = parser_.get();
        Request request{.method = std::string(message.method_string()), .target = std::string(message.target())};
        for (const auto& field : message) {
            std::string& value = request.headers[lower_case(std::string(field.name_string()))];
            value.append(value.empty() ? "" : ", ").append(std::string(field.value()));
        }
        // A proxy might see such a body end elsewhere.
        if (const auto coding = request.header("transfer-encoding");
            coding && (lower_case(*coding) != "chunked" || request.header("content-length")))
            reject(code::bad_request, "a body has either a Content-Length or the Transfer-Encoding chunked");
        if (!parser_.chunked()) request.body_bytes = parser_.content_length().value_or(0);
        awaits_leave_ = lower_case(request.header("expect").value_or("")) == "100-continue";
        request.read_body = [this] { return read_piece(); };
        return request;
    }

    std::string_view read_piece() {
        if (piece_.empty()) {
            piece_.resize(piece_bytes);
            socket_.pace(timeout());
            if (awaits_leave_) socket_.send("HTTP/1.1 100 Continue\r\n\r\n");
        }
        auto& body = parser_.get().body();
        body.data = piece_.data();
        body.size = piece_.size();
        while (body.size > 0 && !parser_.is_done()) {
            if (!advance()) reject(code::bad_request, "the connection closed before the body's end");
        }
        return {piece_.data(), piece_.size() - body.size};
    }

    Session& session_;
    PacedSocket& socket_;
    wire::request_parser<wire::buffer_body> parser_;
    std::string piece_;
    bool is_sound_ = true, awaits_leave_ = false;
};

void Session::serve() noexcept {
    try {
        PacedSocket socket(socket_.get(), service_.waiter);
        while (Exchange(*this, socket).run()) {
        }
    } catch (const std::exception&) {
        // The client is too slow, the server is stopping, or memory is short. None leaves anything to say.
    }
    ::shutdown(socket_.get(), SHUT_RDWR);
}

void Session::turn_away(const ErrorCode& code, std::string_view message) {
    ++service_.responses_by_status[code.status];
    const std::string bytes = serialised(error_response(code, message), false, false);
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    ::shutdown(socket_.get(), SHUT_WR);
}

bool Session::evict(Deadline since) {
    if (!idle_since_.compare_exchange_strong(since, Deadline::max())) return false;
    ::shutdown(socket_.get(), SHUT_RDWR);
    return true;
}

}  // namespace millrace::http
