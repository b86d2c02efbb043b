#include "common/parallel/parallel.hpp"
#include "gateway/gateway.hpp"

int main(int argc, char** argv) {
    return millrace::protocol::run_program("millrace-gateway", argc, argv, [](const auto& launch) -> int {
        millrace::limit_threads(launch.threads);
        millrace::gateway::Gateway(launch).run();
    });
}
