#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace millrace::gpu_worker {

/// Long-lived threads that take tasks in order. They are for tasks that block, which the compute pool must not run.
class TaskThreads {
public:
    explicit TaskThreads(unsigned count);

    /// `task` must not throw. It is also destroyed on the thread that ran it.
    void post(std::function<void()> task);
    [[nodiscard]] bool is_idle() const { return unfinished_ == 0; }

private:
    void work(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any posted_;
    std::deque<std::function<void()>> tasks_;
    std::atomic<std::size_t> unfinished_ = 0;
    std::vector<std::jthread> threads_;
};

}  // namespace millrace::gpu_worker
