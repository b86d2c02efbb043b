#pragma once

// With MILLRACE_EMULATOR_OMIT=n, the n-th place in the code to reach a barrier or a wait, from 0, has it left out every
// time, and is named on standard error. Some test must then fail.
namespace millrace::emulator {

bool omits_barrier(const char* file, int line);

/// For the runtime's functions that wait. Their place is that of their caller's caller, as the back end wraps them.
[[gnu::noinline]] bool omits_wait(const char* call);

}  // namespace millrace::emulator
