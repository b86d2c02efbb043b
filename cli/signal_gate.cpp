#include "cli/signal_gate.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

namespace millrace::cli {

SignalGate::SignalGate() {
    ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, children would leave no status.
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    ::sigaddset(&signals, SIGTERM);
    for (const int number : {SIGINT, SIGHUP}) {
        // nohup and a shell's background jobs ignore these on purpose.
        struct sigaction action {};
        if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) ::sigaddset(&signals, number);
    }
    descriptor_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!descriptor_) fail_with_errno(Fault::system, "watch", "signals");
    ::sigprocmask(SIG_BLOCK, &signals, &previous_mask_);
}

SignalGate::~SignalGate() { ::sigprocmask(SIG_SETMASK, &previous_mask_, nullptr); }

std::optional<int> SignalGate::take_signals() {
    std::optional<int> ending;
    for (signalfd_siginfo signal{}; ::read(descriptor_.get(), &signal, sizeof(signal)) == sizeof(signal);) {
        if (signal.ssi_signo != SIGCHLD) ending = static_cast<int>(signal.ssi_signo);
    }
    return ending;
}

}  // namespace millrace::cli
