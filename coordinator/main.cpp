#include "common/base/log.hpp"
#include "common/base/units.hpp"
#include "common/os/host_memory.hpp"
#include "common/protocol/launch.hpp"
#include "common/segment/partition_shape.hpp"
#include "coordinator/coordinator.hpp"

int main(int argc, char** argv) {
    using namespace millrace;
    return protocol::run_program("millrace-coordinator", argc, argv, [](const protocol::Launch& launch) {
        if (launch.segment_bytes < min_segment_bytes) fail(Fault::input, "no usable segment size was given");

        const std::uint64_t budget_bytes = launch.budget_bytes != 0 ? launch.budget_bytes : default_budget_bytes();

        coordinator::EventLoop loop;
        coordinator::Coordinator coordinator(
            loop, launch.address,
            {budget_bytes, launch.segment_bytes, launch.packed, launch.precompute, launch.synthesis_slots,
             launch.spare_synthesiser, launch.timeline, launch.huge_pages},
            Descriptor(protocol::requests_descriptor), Descriptor(protocol::orders_descriptor));
        log_info("taking requests, with a memory budget of {}", format_bytes(budget_bytes));
        loop.run();
        return 0;
    });
}
