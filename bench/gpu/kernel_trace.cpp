#include "bench/gpu/kernel_trace.hpp"

#ifdef MILLRACE_HAVE_CUPTI

#include <cupti.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <utility>

namespace millrace::bench {
namespace {

/// CUPTI's callbacks carry no context.
struct {
    decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
    decltype(&cuptiActivityFlushAll) flush = nullptr;
    std::mutex mutex;
    std::vector<KernelRun> runs;
} trace;

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size_bytes, std::size_t* max_records) {
    *size_bytes = 4 << 20;
    *buffer = static_cast<std::uint8_t*>(std::malloc(*size_bytes));
    *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_bytes) {
    const std::lock_guard lock(trace.mutex);
    for (CUpti_Activity* record = nullptr; trace.next_record(buffer, valid_bytes, &record) == CUPTI_SUCCESS;) {
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
        // CUDA 13's version of the record keeps these fields where they were.
        const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
        trace.runs.push_back({kernel->start, kernel->end, kernel->name == nullptr ? "" : kernel->name});
    }
    std::free(buffer);
}

template <class Function>
bool find(void* library, const char* name, Function& function) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    return function != nullptr;
}

}  // namespace

std::optional<std::string> start_kernel_trace() {
    const std::string name = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
    void* library = nullptr;
    for (const char* folder :
         {"", "/usr/local/cuda/lib64/", "/usr/local/cuda/lib/", "/usr/local/cuda/extras/CUPTI/lib64/"}) {
        if (library == nullptr) library = ::dlopen((folder + name).c_str(), RTLD_NOW);
    }
    if (library == nullptr) return name + " was not found";

    decltype(&cuptiActivityRegisterCallbacks) register_callbacks = nullptr;
    decltype(&cuptiActivityEnable) enable = nullptr;
    if (!find(library, "cuptiActivityRegisterCallbacks", register_callbacks) ||
        !find(library, "cuptiActivityEnable", enable) ||
        !find(library, "cuptiActivityGetNextRecord", trace.next_record) ||
        !find(library, "cuptiActivityFlushAll", trace.flush)) {
        return name + " lacks the activity functions";
    }
    CUptiResult status = register_callbacks(give_buffer, take_buffer);
    if (status == CUPTI_SUCCESS) status = enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (status != CUPTI_SUCCESS) return fmt::format("CUPTI would not start: error {}", static_cast<int>(status));
    return std::nullopt;
}

std::vector<KernelRun> take_kernel_runs() {
    trace.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    const std::lock_guard lock(trace.mutex);
    return std::exchange(trace.runs, {});
}

}  // namespace millrace::bench

#else

namespace millrace::bench {

std::optional<std::string> start_kernel_trace() { return "this program was built without CUPTI's headers"; }

std::vector<KernelRun> take_kernel_runs() { return {}; }

}  // namespace millrace::bench

#endif
