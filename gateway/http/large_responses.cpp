#include "gateway/http/large_responses.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>

#include "common/base/log.hpp"

namespace millrace::http {

LargeResponses::LargeResponses(const PrivateFolder& folder)
    : spool_(std::make_shared<Spool>(&folder)), threads_(std::make_unique<boost::asio::thread_pool>(2)) {}

LargeResponses::~LargeResponses() = default;

Response LargeResponses::in_turn(const std::function<Response()>& make) {
    std::packaged_task<Response()> task([&] { return spooled(make()); });
    std::future<Response> response = task.get_future();
    boost::asio::post(*threads_, [task = std::move(task)]() mutable { task(); });
    return response.get();
}

Response LargeResponses::spooled(Response response) {
    if (response.body.size() <= Spool::piece_bytes) return response;
    try {
        const std::shared_ptr<const Spool::Entry> body = spool_->hold(std::exchange(response.body, {}));
        response.long_body = {body->size_bytes(), [body](std::uint64_t offset) { return body->piece_at(offset); }};
    } catch (const Error& error) {
        log_warning("HTTP: {}", error.what());
        reject(code::disk_full, "other readers hold the memory for results, and the disk has no room. Ask again later");
    }
    return response;
}

}  // namespace millrace::http
