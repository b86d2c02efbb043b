#include "common/parallel/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#ifdef MILLRACE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace millrace {
namespace {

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

unsigned thread_count() {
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
    tbb::this_task_arena::isolate(
        [&] { tbb::parallel_for(std::size_t{0}, count, take_next, tbb::simple_partitioner{}); });
}

void parallel_ranges(std::size_t count, std::size_t grain, const std::function<void(std::size_t, std::size_t)>& body) {
    parallel_for((count + grain - 1) / grain,
                 [&](std::size_t index) { body(index * grain, std::min(count, (index + 1) * grain)); });
}

}  // namespace millrace
