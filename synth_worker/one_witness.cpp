#include "synth_worker/one_witness.hpp"

#include <cstdio>

#include "common/protocol/types.hpp"
#include "synth_worker/witness/circom_module.hpp"

namespace millrace::synth_worker {

int calculate_one_witness(const protocol::Launch& launch) {
    using namespace protocol;
    witness::OwnerLog log;
    try {
        const witness::CircomModule module({Descriptor(module_descriptor), launch.module_name}, witness_limits(launch));
        module.calculate({Descriptor(input_descriptor), launch.input_name}, Descriptor(witness_descriptor), log);
    } catch (const std::exception&) {
        const Failure failure = Failure::current("calculating the witness");
        std::fprintf(stderr, "%serror: %s\n", log.finish().c_str(), failure.message.c_str());
        return failure.fault == Fault::input ? exit_bad_input : exit_error;
    }
    std::fputs(log.finish().c_str(), stderr);
    return 0;
}

}  // namespace millrace::synth_worker
