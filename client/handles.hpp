#pragma once

#include <millrace/millrace.h>

#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

/// RAII handles and exceptions over the public C API, for the libraries that are built on it.
namespace millrace::handles {

struct CallError : std::runtime_error {
    CallError(millrace_status status, const std::string& message) : std::runtime_error(message), status(status) {}

    millrace_status status;
};

inline void check(millrace_status status) {
    if (status != MILLRACE_OK) throw CallError(status, millrace_last_error());
}

inline void require(bool condition, const std::string& otherwise) {
    if (!condition) throw CallError(MILLRACE_INVALID, otherwise);
}

struct Free {
    void operator()(millrace_cluster* cluster) const { millrace_cluster_free(cluster); }
    void operator()(millrace_circuit* circuit) const { millrace_circuit_free(circuit); }
    void operator()(millrace_job* job) const { millrace_job_free(job); }
    void operator()(millrace_lease* lease) const { millrace_lease_free(lease); }
};

template <class Handle>
using Owned = std::unique_ptr<Handle, Free>;

/// Calls a function whose last parameter receives a new handle.
template <class Handle, class Function, class... Arguments>
Owned<Handle> make(Function function, Arguments... arguments) {
    Handle* handle = nullptr;
    check(function(arguments..., &handle));
    return Owned<Handle>(handle);
}

inline millrace_circuit_info describe(const millrace_circuit* circuit) {
    millrace_circuit_info info{.size = sizeof(info)};
    check(millrace_describe_circuit(circuit, &info));
    return info;
}

/// Waits for the job, and returns its result.
inline std::string_view result(millrace_job* job, int kind) {
    check(millrace_wait(job, MILLRACE_FOREVER));
    const char* bytes = nullptr;
    std::size_t size = 0;
    check(millrace_result(job, kind, &bytes, &size));
    return {bytes, size};
}

}  // namespace millrace::handles
