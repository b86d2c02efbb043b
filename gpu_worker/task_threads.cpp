#include "gpu_worker/task_threads.hpp"

namespace millrace::gpu_worker {

TaskThreads::TaskThreads(unsigned count) {
    threads_.reserve(count);
    while (threads_.size() < count) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void TaskThreads::post(std::function<void()> task) {
    {
        const std::lock_guard lock(mutex_);
        ++unfinished_;
        tasks_.push_back(std::move(task));
    }
    posted_.notify_one();
}

void TaskThreads::work(const std::stop_token& stop) {
    for (;;) {
        std::unique_lock lock(mutex_);
        if (!posted_.wait(lock, stop, [this] { return !tasks_.empty(); })) return;
        const std::function<void()> task = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        task();
        --unfinished_;
    }
}

}  // namespace millrace::gpu_worker
