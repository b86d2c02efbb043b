#pragma once

#include <functional>
#include <memory>

#include "common/protocol/launch.hpp"

namespace millrace {
class Backend;
}

namespace millrace::gpu_worker {

using BackendFactory = std::function<std::unique_ptr<Backend>()>;

/// Tests a back end, then serves the coordinator with it. If the launch says "auto" and the back end cannot be made
/// or fails its test, the CPU's takes over.
///
/// It throws only while starting. After that it ends the process itself, at once: a device that has failed may never
/// return from a call, so nothing is waited for.
[[noreturn]] void run_worker(const protocol::Launch& launch, const BackendFactory& make_backend);

}  // namespace millrace::gpu_worker
