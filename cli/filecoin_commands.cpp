#include "cli/filecoin_commands.hpp"

#include <algorithm>

#include "cli/prove_command.hpp"
#include "client/filecoin_inputs.hpp"
#include "common/formats/key_header.hpp"
#include "common/formats/point_encoding.hpp"

namespace millrace::cli {
namespace {

const filecoin::Partition& chosen_partition(const FilecoinJob& job, std::optional<std::uint32_t> index) {
    const std::uint32_t first = job.partitions.front().index, last = job.partitions.back().index;
    if (index.value_or(first) >= first && index.value_or(first) <= last)
        return job.partitions[index.value_or(first) - first];
    fail(Fault::input, "--partition is {}, but the payloads hold {}", *index,
         first == last ? fmt::format("only partition {}", first) : fmt::format("partitions {} to {}", first, last));
}

/// If PROOF is left out, the first payload takes its place, and the rest may well make a valid job.
void check_holds_no_payload(const std::string& path) {
    constexpr std::uintmax_t proof_bytes = 192;
    std::error_code absent;
    const std::uintmax_t size = std::filesystem::file_size(path, absent);
    if (absent || size < 4 * proof_bytes) return;
    // Every compressed point begins with the same flag.
    const MappedFile file(path);
    bool holds_proofs = size % proof_bytes == 0;
    for (std::uintmax_t offset = 0; holds_proofs && offset < size; offset += proof_bytes) {
        for (const unsigned point : {0, 48, 144})
            holds_proofs &= (file.bytes()[offset + point] & encoding::compressed_flag) != std::byte{0};
    }
    if (holds_proofs) return;
    fail(Fault::input,
         "{} is where the proof would go, but it holds something else, perhaps a payload. Name PROOF before "
         "the payloads, or remove the file",
         file.name());
}

}  // namespace

int run_filecoin_prove(const FilecoinOptions& options, const ClusterFlags& flags) {
    const Config config = flags.resolve();
    const client::Input key = client::Input::open(options.key);
    const KeyHeader header = read_key_header(MappedFile(key.file->duplicate(), key.name));
    check_holds_no_payload(options.outputs.proof);
    ProofOutputs outputs(options.outputs);
    outputs.check_distinct_from(*key.file);
    const FilecoinJob job = FilecoinJob::read(options.files, std::nullopt,
                                              [&](const Descriptor& file) { outputs.check_distinct_from(file); });
    prove_privately({.key = key, .filecoin = job.shape().id()}, header, client::filecoin_inputs(job.partitions), config,
                    flags, outputs);
    return 0;
}

int run_filecoin_export(const FilecoinOptions& options) {
    if (options.wtns.empty() && options.r1cs.empty())
        fail(Fault::input, "say what to export, with --wtns FILE, --r1cs FILE or both");
    std::optional<OutputFile> wtns, r1cs;
    std::vector<OutputFile*> outputs;
    if (!options.wtns.empty())
        outputs.push_back(&wtns.emplace(unless_precious(options.wtns, "wtns"), OutputFile::Readers::owner));
    if (!options.r1cs.empty()) outputs.push_back(&r1cs.emplace(unless_precious(options.r1cs, "r1cs")));
    if (wtns && r1cs) wtns->check_distinct_from(*r1cs);
    const FilecoinJob job = FilecoinJob::read(options.files, std::nullopt, [&](const Descriptor& file) {
        for (const OutputFile* output : outputs) output->check_distinct_from(FileStamp::of(file));
    });

    const Descriptor partition = write_partition_file(chosen_partition(job, options.partition));
    run_synth_task({.filecoin = job.shape().id(), .wtns_name = options.wtns, .r1cs_name = options.r1cs},
                   {{protocol::input_descriptor, partition.get()},
                    {protocol::witness_descriptor, wtns ? wtns->descriptor().get() : -1},
                    {protocol::r1cs_descriptor, r1cs ? r1cs->descriptor().get() : -1}});
    OutputFile::commit_all(outputs);
    return 0;
}

}  // namespace millrace::cli
