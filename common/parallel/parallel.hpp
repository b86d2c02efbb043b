#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace millrace {

/// How many threads the process's pool has: one for each CPU that it may run on, unless limited.
unsigned thread_count();

/// Caps the pool for the rest of the process. Call it before any parallel work. 0 changes nothing.
void limit_threads(unsigned count);

/// Calls `body(index)` for every index below `count`, on all threads, starting them in ascending order: put long
/// tasks first. Calls may nest, and may come from several threads. An exception reaches the caller.
void parallel_for(std::size_t count, const std::function<void(std::size_t index)>& body);

/// Like `parallel_for`, over [0, count) in ranges of `grain` elements; the last may be shorter.
void parallel_ranges(std::size_t count, std::size_t grain,
                     const std::function<void(std::size_t begin, std::size_t end)>& body);

/// A larger pool than the process's own, for work that may use CPUs outside its binding. A process has at most one.
class WidePool {
public:
    /// While one lasts, its thread's loops run on the wide pool, and `thread_count` gives that pool's size.
    class Use {
    public:
        explicit Use(WidePool& pool);
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;
        ~Use();

    private:
        WidePool& pool_;
    };

    /// `widen` frees the calling thread from its binding. `narrow_all` binds every thread again, after the last use.
    WidePool(unsigned threads, std::function<void()> widen, std::function<void()> narrow_all);
    WidePool(const WidePool&) = delete;
    WidePool& operator=(const WidePool&) = delete;
    ~WidePool();

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace millrace
