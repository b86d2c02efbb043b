#include "cli/prove_command.hpp"

#include <fcntl.h>

#include <algorithm>

#include "cli/private_cluster.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/key_header.hpp"
#include "common/os/page.hpp"
#include "common/segment/partition_shape.hpp"

namespace millrace::cli {
namespace {

/// A segment gets all of its pages when it is first written, and packed vectors may take a thirtieth of the worst
/// case. So the worst case is cut in 32, as far as that leaves segments of a useful size.
std::uint64_t segment_bytes_for(const KeyHeader& key, const Config& config) {
    const std::uint64_t worst =
        worst_case_bytes({key.wires, key.domain_size, config.packed_vectors ? VectorForm::packed : VectorForm::plain});
    return std::min(worst, std::clamp(worst / 32 / page_bytes * page_bytes, 512 * kibibyte, 64 * mebibyte));
}

}  // namespace

int run_prove(const ProveOptions& options, const ClusterFlags& flags) {
    using client::Input;
    const Config config = flags.resolve();
    const Input key = Input::open(options.key);
    const KeyHeader header = read_key_header(MappedFile(key.file->duplicate(), key.name));
    if (!format_of(header.format).holds_constraints && !options.r1cs) {
        fail(Fault::input,
             "{} is a bellperson key, which holds no constraints. Name the circuit's .r1cs with --r1cs, or for one of "
             "Filecoin's keys use `millrace filecoin prove`",
             printable(key.name));
    }
    const Input witness = Input::open(options.witness);
    const auto r1cs = options.r1cs ? std::optional(Input::open(*options.r1cs)) : std::nullopt;
    const auto wasm = options.wasm ? std::optional(Input::open(*options.wasm)) : std::nullopt;

    ProofOutputs outputs(options.outputs);
    outputs.check_distinct_from(*key.file);
    outputs.check_distinct_from(*witness.file);
    if (r1cs) outputs.check_distinct_from(*r1cs->file);
    if (wasm) outputs.check_distinct_from(*wasm->file);
    prove_privately({key, r1cs, wasm}, header, {witness}, config, flags, outputs);
    return 0;
}

void prove_privately(const client::CircuitInputs& circuit, const KeyHeader& header,
                     const std::vector<client::Input>& inputs, const Config& config, const ClusterFlags& flags,
                     ProofOutputs& outputs) {
    if (const Descriptor file(::open(config_path(flags.config).c_str(), O_PATH | O_CLOEXEC)); file)
        outputs.check_distinct_from(file);

    protocol::Launch launch = make_launch(protocol::Address::make_private(), config, segment_bytes_for(header, config));
    launch.curve = header.curve;
    protocol::JobResult result;
    {
        ProgressMeter progress;
        PrivateCluster cluster(launch, progress);
        client::Client client = cluster.connect();
        client.add_circuit("circuit", circuit, client::Client::Until::accepted);
        result = client.await_job(client.submit("circuit", inputs, {}));
    }
    outputs.commit(result);
}

}  // namespace millrace::cli
