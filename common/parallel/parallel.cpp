#include "common/parallel/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#ifdef MILLRACE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace millrace {
namespace {

/// The size of the process's own pool while there is a wide one too, or else 0.
unsigned own_threads = 0;
thread_local tbb::task_arena* wide_arena = nullptr;

/// ThreadSanitizer cannot see oneTBB's synchronisation, so it is told what a loop promises and no more: each call
/// begins after the loop does and ends before it does. Calls stay unordered among themselves.
class LoopOrder {
public:
#ifdef MILLRACE_THREAD_SANITIZER
    LoopOrder() { __tsan_release(&begun_); }
    ~LoopOrder() { __tsan_acquire(&ended_); }

    void call(const std::function<void(std::size_t)>& body, std::size_t index) {
        __tsan_acquire(&begun_);
        const std::unique_ptr<void, void (*)(void*)> at_end(&ended_, __tsan_release);
        body(index);
    }

private:
    std::size_t begun_ = 0, ended_ = 0;
#else
    static void call(const std::function<void(std::size_t)>& body, std::size_t index) { body(index); }
#endif
};

}  // namespace

struct WidePool::Parts : tbb::task_arena, tbb::task_scheduler_observer {
    Parts(unsigned threads, std::function<void()> widen_thread, std::function<void()> narrow_threads)
        : task_arena(static_cast<int>(threads)),
          task_scheduler_observer(static_cast<task_arena&>(*this)),
          widen(std::move(widen_thread)),
          narrow_all(std::move(narrow_threads)) {
        observe(true);
    }
    Parts(const Parts&) = delete;
    Parts& operator=(const Parts&) = delete;
    ~Parts() override { observe(false); }

    /// A thread may be woken for a loop, and arrive after the last use has ended.
    void on_scheduler_entry(bool) override {
        const std::lock_guard lock(mutex);
        if (uses > 0) widen();
    }

    std::function<void()> widen, narrow_all;
    std::mutex mutex;
    unsigned uses = 0;
};

// The process's own pool stays as large as the binding under which it began.
WidePool::WidePool(unsigned threads, std::function<void()> widen, std::function<void()> narrow_all) {
    own_threads = thread_count();
    limit_threads(threads);
    parts_ = std::make_unique<Parts>(threads, std::move(widen), std::move(narrow_all));
}

WidePool::~WidePool() { limit_threads(std::exchange(own_threads, 0)); }

WidePool::Use::Use(WidePool& pool) : pool_(pool) {
    const std::lock_guard lock(pool.parts_->mutex);
    ++pool.parts_->uses;
    wide_arena = pool.parts_.get();
}

WidePool::Use::~Use() {
    wide_arena = nullptr;
    const std::lock_guard lock(pool_.parts_->mutex);
    if (--pool_.parts_->uses == 0) pool_.parts_->narrow_all();
}

unsigned thread_count() {
    if (own_threads != 0 && wide_arena == nullptr) return own_threads;
    return static_cast<unsigned>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void limit_threads(unsigned count) {
    static std::optional<tbb::global_control> limit;
    if (count != 0) limit.emplace(tbb::global_control::max_allowed_parallelism, count);
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
    if (count <= 1) {  // Tiny jobs never start the pool.
        if (count == 1) body(0);
        return;
    }
    std::atomic<std::size_t> next = 0;
    LoopOrder order;
    const auto take_next = [&](std::size_t) { order.call(body, next.fetch_add(1, std::memory_order_relaxed)); };
    // Isolation keeps a waiting caller from starting someone else's task on top of its own.
    const auto run = [&] {
        tbb::this_task_arena::isolate(
            [&] { tbb::parallel_for(std::size_t{0}, count, take_next, tbb::simple_partitioner{}); });
    };
    wide_arena != nullptr ? wide_arena->execute(run) : run();
}

void parallel_ranges(std::size_t count, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& body) {
    parallel_for((count + grain - 1) / grain,
                 [&](std::size_t index) { body(index * grain, std::min(count, (index + 1) * grain)); });
}

}  // namespace millrace
