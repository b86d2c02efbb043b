#include "cli/witness_command.hpp"

#include <fcntl.h>

#include "cli/proof_outputs.hpp"
#include "common/os/output_file.hpp"

namespace millrace::cli {

void calculate_witness(const client::Input& module, const client::Input& input,
                       const std::optional<client::Input>& symbols, const Descriptor& output, const Config& config) {
    using namespace protocol;
    Launch launch = make_launch(Address::make_private(), config, 0);
    launch.module_name = module.name;
    launch.input_name = input.name;
    if (symbols) launch.symbols_name = symbols->name;
    run_synth_task(launch, {{module_descriptor, module.file->get()},
                            {input_descriptor, input.file->get()},
                            {witness_descriptor, output.get()},
                            {symbols_descriptor, symbols ? symbols->file->get() : -1}});
}

int run_witness(const WitnessOptions& options, const ClusterFlags& flags) {
    using client::Input;
    const Config config = flags.resolve();
    const Input module = Input::open(options.wasm), input = Input::open(options.input);
    const auto symbols = Input::open_if(options.symbols);
    OutputFile output(unless_precious(options.output, "wtns"), OutputFile::Readers::owner);
    output.check_distinct_from(FileStamp::of(*module.file));
    output.check_distinct_from(FileStamp::of(*input.file));
    if (symbols) output.check_distinct_from(FileStamp::of(*symbols->file));
    if (const Descriptor file(::open(config_path(flags.config).c_str(), O_PATH | O_CLOEXEC)); file)
        output.check_distinct_from(FileStamp::of(file));
    calculate_witness(module, input, symbols, output.descriptor(), config);
    output.commit();
    return 0;
}

}  // namespace millrace::cli
