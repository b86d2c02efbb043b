#pragma once

#include <cstdio>
#include <cstdlib>

namespace millrace {

[[noreturn, gnu::cold]] inline void check_failed(const char* condition, const char* file, int line) {
    std::fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
    std::abort();
}

}  // namespace millrace

/// An invariant of our own code, checked in every build. Bad input is an `Error` instead.
#define MILLRACE_CHECK(condition) \
    ((condition) ? static_cast<void>(0) : ::millrace::check_failed(#condition, __FILE__, __LINE__))

/// An invariant inside a hot loop, checked on the host in debug and sanitizer builds.
#if defined(NDEBUG) || defined(__CUDA_ARCH__)
#define MILLRACE_DEBUG_CHECK(condition) static_cast<void>(0)
#else
#define MILLRACE_DEBUG_CHECK(condition) MILLRACE_CHECK(condition)
#endif
