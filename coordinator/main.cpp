#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "common/os/service_manager.hpp"
#include "common/parallel/parallel.hpp"
#include "common/protocol/start_failure.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {
namespace {

/// SIGHUP reloads, and the other signals stop the coordinator. Construct it before any thread starts.
class Signals {
public:
    explicit Signals(EventLoop& loop) : pending_(block()), watch_(loop, pending_.get()) {}

    void deliver_to(Coordinator& coordinator) {
        for (signalfd_siginfo signal{}; ::read(pending_.get(), &signal, sizeof(signal)) > 0;) {
            signal.ssi_signo == SIGHUP ? coordinator.reload() : coordinator.stop();
        }
        watch_.when_readable([this, &coordinator] { deliver_to(coordinator); });
    }

private:
    static Descriptor block() {
        sigset_t set;
        sigemptyset(&set);
        for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&set, signal);
        ::sigprocmask(SIG_BLOCK, &set, nullptr);
        Descriptor pending(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
        if (!pending) fail_with_errno(Fault::system, "watch", "signals");
        return pending;
    }

    Descriptor pending_;
    EventLoop::Watch watch_;
};

int run(const protocol::Launch& launch) {
    limit_threads(launch.threads);
    EventLoop loop;
    Signals signals(loop);
    std::optional<Coordinator> coordinator;
    protocol::telling_clients_of_failure(Descriptor::duplicate_of(protocol::requests_descriptor),
                                         [&] { coordinator.emplace(loop, launch); });
    notify_service_manager("READY=1");
    signals.deliver_to(*coordinator);
    loop.run();
    return 0;
}

}  // namespace
}  // namespace millrace::coordinator

int main(int argc, char** argv) {
    return millrace::protocol::run_program("millrace-coordinator", argc, argv, millrace::coordinator::run);
}
