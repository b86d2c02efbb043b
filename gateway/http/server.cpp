// A thread for each connection: a slow disk, a large result or a long poll then holds up only its own client.
#include "gateway/http/server.hpp"

#include <poll.h>

#include <algorithm>
#include <deque>
#include <list>
#include <thread>

#include "common/base/log.hpp"
#include "common/os/process_setup.hpp"
#include "common/os/unix_socket.hpp"
#include "gateway/http/session.hpp"

namespace millrace::http {
namespace {

/// How long a connection may be silent before a new one can take its place in a full server.
constexpr std::chrono::seconds eviction_grace{1};
constexpr std::chrono::milliseconds reaping_interval{500};
/// Rejected connections stay open for a while, or their clients would see a reset and no answer.
constexpr std::size_t max_turned_away = 64;

}  // namespace

class Server::Running {
public:
    Running(Settings settings, const protocol::Address& address, const PrivateFolder& upload_folder,
            const gateway::Monitor& monitor)
        : listener_(listen_on_port(settings.listen, "http_listen")),
          service_(std::move(settings), address, upload_folder, monitor) {}
    ~Running() { service_.waiter.stop(); }

    void start() {
        acceptor_ = std::jthread([this] { accept_until_stopped(); });
    }

    Service& service() { return service_; }

private:
    struct Client {
        std::unique_ptr<Session> session;
        std::atomic<bool> is_gone = false;
        bool is_evicted = false;
        std::jthread thread;
    };

    void accept_until_stopped() {
        for (bool resting = false; !service_.waiter.stopped();) {
            try {
                const bool is_waiting = service_.waiter.wait(std::exchange(resting, false) ? -1 : listener_.get(),
                                                             POLLIN, from_now(reaping_interval));
                clients_.remove_if([](const Client& client) { return client.is_gone.load(); });
                while (turned_away_.size() > (is_waiting ? max_turned_away : 0)) turned_away_.pop_front();
                if (Descriptor socket = is_waiting ? accept_from(listener_) : Descriptor()) take(std::move(socket));
            } catch (const std::exception& error) {
                // Out of descriptors or threads, most likely. Those who wait stay in the backlog.
                if (!service_.waiter.stopped()) log_warning("HTTP: {}", error.what());
                resting = true;
            }
        }
    }

    void take(Descriptor socket) {
        auto session = std::make_unique<Session>(service_, std::move(socket));
        if (!has_room() && !evict_longest_idle()) {
            session->turn_away(code::too_many_connections, "the server has too many connections. Try again later");
            return turned_away_.push_back(std::move(session));
        }
        std::list<Client> one(1);
        Client& client = one.front();
        client.session = std::move(session);
        client.thread = std::jthread([this, &client] {
            ++service_.connections;
            client.session->serve();
            --service_.connections;
            client.is_gone = true;
        });
        clients_.splice(clients_.end(), one);
    }

    [[nodiscard]] bool has_room() const {
        return std::count_if(clients_.begin(), clients_.end(), [](const Client& each) { return !each.is_evicted; }) <
               std::min<std::int64_t>(service_.settings()->max_connections, open_file_limit() / 4);
    }

    /// Keeps connections that never send a request, and so need no token, from locking the others out.
    bool evict_longest_idle() {
        Client* longest = nullptr;
        Deadline since = from_now(-eviction_grace);
        for (Client& client : clients_) {
            if (const Deadline own = client.session->idle_since(); own < since) {
                longest = &client;
                since = own;
            }
        }
        return longest != nullptr && (longest->is_evicted = longest->session->evict(since));
    }

    Descriptor listener_;
    Service service_;
    /// Only the acceptor's thread touches these two.
    std::list<Client> clients_;
    std::deque<std::unique_ptr<Session>> turned_away_;
    std::jthread acceptor_;
};

Server::Server(const Config& config, const protocol::Address& address, const PrivateFolder& upload_folder,
               const gateway::Monitor& monitor)
    : running_(std::make_unique<Running>(load_settings(config), address, upload_folder, monitor)) {
    running_->start();
    const auto settings = running_->service().settings();
    log_info("serving HTTP on {}{}", settings->listen.text(),
             settings->tokens ? "" : ", to the users who may use the commands, since there is no http_tokens_file");
}

Server::~Server() = default;

void Server::set(Settings settings) { running_->service().set(std::move(settings)); }

}  // namespace millrace::http
