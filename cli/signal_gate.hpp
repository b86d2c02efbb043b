#pragma once

#include <csignal>
#include <optional>

#include "common/os/descriptor.hpp"

namespace millrace::cli {

/// While it lasts, SIGCHLD and the signals that ask a process to end come through a descriptor. For a process with
/// one thread.
class SignalGate {
public:
    SignalGate();
    SignalGate(const SignalGate&) = delete;
    SignalGate& operator=(const SignalGate&) = delete;
    ~SignalGate();

    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    /// Takes every signal that has come. Returns one that asks the process to end, if any did.
    std::optional<int> take_signals();

private:
    sigset_t previous_mask_{};
    Descriptor descriptor_;
};

}  // namespace millrace::cli
