#include "cli/witness_command.hpp"

#include <fcntl.h>

#include "cli/proof_outputs.hpp"
#include "common/os/output_file.hpp"

namespace millrace::cli {

int run_witness(const WitnessOptions& options, const ClusterFlags& flags) {
    using namespace protocol;
    Launch launch = make_launch(Address::make_private(), flags.resolve(), 0);
    launch.module_name = options.wasm;
    launch.input_name = options.input;
    const Descriptor module = open_input(options.wasm), input = open_input(options.input);
    OutputFile output(unless_precious(options.output, "wtns"), OutputFile::Readers::owner);
    output.check_distinct_from(FileStamp::of(module));
    output.check_distinct_from(FileStamp::of(input));
    if (const Descriptor config(::open(config_path(flags.config).c_str(), O_PATH | O_CLOEXEC)); config) {
        output.check_distinct_from(FileStamp::of(config));
    }

    run_synth_task(launch, {{module_descriptor, module.get()},
                            {input_descriptor, input.get()},
                            {witness_descriptor, output.descriptor().get()}});
    output.commit();
    return 0;
}

}  // namespace millrace::cli
