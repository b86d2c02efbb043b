#include "synth_worker/one_witness.hpp"

#include <cstdio>

#include <unistd.h>
#include "common/protocol/types.hpp"
#include "synth_worker/witness/circom_module.hpp"
#include "synth_worker/witness/confinement.hpp"

namespace millrace::synth_worker {

int calculate_one_witness(const protocol::Launch& launch) {
    using namespace protocol;
    witness::OwnerLog log;
    try {
        const witness::CircomModule module({Descriptor(module_descriptor), launch.module_name}, witness_limits(launch));
        std::optional<MappedFile> symbols;
        if (!launch.symbols_name.empty()) symbols.emplace(Descriptor(symbols_descriptor), launch.symbols_name);
        witness::Confinement().enter(
            {STDERR_FILENO, module_descriptor, input_descriptor, witness_descriptor, symbols_descriptor});
        module.calculate({Descriptor(input_descriptor), launch.input_name}, Descriptor(witness_descriptor), log,
                         symbols ? &*symbols : nullptr);
    } catch (const std::exception&) {
        const Failure failure = Failure::current("calculating the witness");
        std::fprintf(stderr, "%serror: %s\n", log.finish().c_str(), failure.message.c_str());
        std::_Exit(failure.fault == Fault::input ? exit_bad_input : exit_error);
    }
    std::fputs(log.finish().c_str(), stderr);
    // What runs at exit may need calls that are now refused.
    std::_Exit(0);
}

}  // namespace millrace::synth_worker
