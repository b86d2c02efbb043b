#include <csignal>

#include "common/parallel/parallel.hpp"
#include "gateway/gateway.hpp"

int main(int argc, char** argv) {
    return millrace::protocol::run_program("millrace-gateway", argc, argv, [](const auto& launch) -> int {
        // A terminal sends these to all of `up`'s programs, and callers still want their results while it drains.
        for (const int number : {SIGINT, SIGHUP}) ::signal(number, SIG_IGN);
        if (launch.outlasts_drain) ::signal(SIGTERM, SIG_IGN);
        millrace::limit_threads(launch.threads);
        millrace::gateway::Gateway(launch).run();
    });
}
