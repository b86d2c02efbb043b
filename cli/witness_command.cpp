#include "cli/witness_command.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/proof_outputs.hpp"
#include "common/base/printable.hpp"
#include "common/formats/file_kind.hpp"
#include "common/os/output_file.hpp"

namespace millrace::cli {
namespace {

bool holds_a_witness(const std::string& path) {
    std::error_code absent;
    return std::filesystem::is_regular_file(path, absent) && std::filesystem::file_size(path, absent) > 0 &&
           ::access(path.c_str(), R_OK) == 0 && kind_of(MappedFile(path)) == FileKind::wtns;
}

}  // namespace

int run_witness(const WitnessOptions& options, const ClusterFlags& flags) {
    using namespace protocol;
    Launch launch = make_launch(Address::make_private(), flags.resolve(), 0);
    launch.module_name = options.wasm;
    launch.input_name = options.input;
    const Descriptor module = open_input(options.wasm), input = open_input(options.input);
    OutputFile output(holds_a_witness(options.output) ? options.output : unless_precious(options.output),
                      OutputFile::Readers::owner);
    output.check_distinct_from(FileStamp::of(module));
    output.check_distinct_from(FileStamp::of(input));
    if (const Descriptor config(::open(config_path(flags.config).c_str(), O_PATH | O_CLOEXEC)); config) {
        output.check_distinct_from(FileStamp::of(config));
    }

    ChildProcess::Command command = synth_command(launch, STDERR_FILENO);
    command.descriptors.resize(witness_descriptor + 1);
    command.descriptors[module_descriptor] = module.get();
    command.descriptors[input_descriptor] = input.get();
    command.descriptors[witness_descriptor] = output.descriptor().get();
    ::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, the kernel would keep no exit status.
    const ExitStatus status = ChildProcess(command).wait();
    if (!status.killed && (status.code == exit_error || status.code == exit_bad_input)) return status.code;
    if (status.killed || status.code != 0) {
        fail(Fault::system, "{} {}; the host may be out of memory", printable(command.program.string()),
             status.describe());
    }
    output.commit();
    return 0;
}

}  // namespace millrace::cli
