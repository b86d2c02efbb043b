#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace millrace::coordinator {

/// The coordinator's one thread of control, over Boost.Asio. Every callback runs on it.
class EventLoop {
public:
    using Callback = std::function<void()>;

    /// Waits on a descriptor that someone else owns and that outlives it. Each wait calls back once, if the descriptor
    /// is or becomes ready; none does after the watch is dropped.
    class Watch {
    public:
        Watch(EventLoop& loop, int descriptor);
        Watch(const Watch&) = delete;
        Watch& operator=(const Watch&) = delete;
        ~Watch();

        void when_readable(Callback callback);
        void when_writable(Callback callback);

    private:
        struct Stream;
        std::shared_ptr<Stream> stream_;
    };

    EventLoop();
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;
    ~EventLoop();

    /// Returns when nothing is awaited any more.
    void run();

    void post(Callback callback);
    void after(std::chrono::milliseconds delay, Callback callback);

    /// Each lane has its own threads, so that no job waits while keys are hashed.
    enum class Lane : std::uint8_t { jobs, circuits };

    /// Runs `work`, which must not throw, on another thread; then the callback that it returns, on this one.
    void in_background(std::function<Callback()> work, Lane lane = Lane::jobs);

private:
    struct Context;
    std::unique_ptr<Context> context_;
};

}  // namespace millrace::coordinator
