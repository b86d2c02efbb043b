#pragma once

#include <chrono>
#include <list>

#include "common/os/child_process.hpp"

namespace millrace::bench {

/// Processes that copy memory as fast as they can, as synthesis does on a busy host. They end with this object, with
/// the thread that made it, or after `limit`.
class MemoryLoad {
public:
    /// The argument that makes this program one of them. The limit in seconds follows it.
    static constexpr const char* flag = "--saturate";

    /// Returns once they are all copying.
    explicit MemoryLoad(std::chrono::seconds limit);
    MemoryLoad(const MemoryLoad&) = delete;
    MemoryLoad& operator=(const MemoryLoad&) = delete;
    ~MemoryLoad();

    /// Half of the CPUs, so that the cluster is short of bandwidth and not of them; fewer if memory is scarce.
    static unsigned process_count();
    static void saturate(std::chrono::seconds limit);

private:
    std::list<ChildProcess> processes_;
};

}  // namespace millrace::bench
