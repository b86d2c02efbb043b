#pragma once

#include <cstddef>

namespace millrace::emulator {

/// A stack of its own for a function that never returns. A switch saves six registers and makes no system call.
class Fiber {
public:
    explicit Fiber(void (*body)());
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;
    ~Fiber();

    /// Runs it until it calls `suspend`.
    void resume();
    static void suspend();

private:
    static void enter();

    void (*body_)();
    std::byte* stack_;
    void* stack_pointer_;
};

}  // namespace millrace::emulator
