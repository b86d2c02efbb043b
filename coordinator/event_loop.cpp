#include "coordinator/event_loop.hpp"

#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <optional>

namespace millrace::coordinator {

namespace asio = boost::asio;

/// Threads for each lane. They mostly wait for the disk.
constexpr std::size_t background_threads = 4;

struct EventLoop::Context {
    asio::io_context io{1};
    /// Started on first use: a private cluster has none.
    std::array<std::optional<asio::thread_pool>, 2> pools;
};

struct EventLoop::Watch::Stream : std::enable_shared_from_this<Stream> {
    Stream(asio::io_context& io, int number) : descriptor(io, number) {}

    void wait(asio::posix::descriptor_base::wait_type type, Callback callback) {
        // Asio may have queued a success before the watch was dropped, so cancelling is not enough.
        descriptor.async_wait(type, [alive = weak_from_this(), callback = std::move(callback)](const auto& error) {
            if (!error && !alive.expired()) callback();
        });
    }

    asio::posix::stream_descriptor descriptor;
};

EventLoop::Watch::Watch(EventLoop& loop, int descriptor)
    : stream_(std::make_shared<Stream>(loop.context_->io, descriptor)) {}

EventLoop::Watch::~Watch() { stream_->descriptor.release(); }

void EventLoop::Watch::when_readable(Callback callback) {
    stream_->wait(asio::posix::descriptor_base::wait_read, std::move(callback));
}

void EventLoop::Watch::when_writable(Callback callback) {
    stream_->wait(asio::posix::descriptor_base::wait_write, std::move(callback));
}

EventLoop::EventLoop() : context_(std::make_unique<Context>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
    context_->io.restart();
    context_->io.run();
}

void EventLoop::post(Callback callback) { asio::post(context_->io, std::move(callback)); }

void EventLoop::after(std::chrono::milliseconds delay, Callback callback) {
    auto timer = std::make_shared<asio::steady_timer>(context_->io, delay);
    timer->async_wait([timer, callback = std::move(callback)](const auto&) { callback(); });
}

void EventLoop::in_background(std::function<Callback()> work, Lane lane) {
    auto& pool = context_->pools.at(static_cast<std::size_t>(lane));
    if (!pool) pool.emplace(background_threads);
    asio::post(*pool, [this, awaited = asio::make_work_guard(context_->io), work = std::move(work)] { post(work()); });
}

}  // namespace millrace::coordinator
