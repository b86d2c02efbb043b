#include "cli/filecoin_commands.hpp"

#include <algorithm>

#include "cli/prove_command.hpp"
#include "client/submission/job_files.hpp"
#include "common/filecoin/partition_file.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/key_header.hpp"
#include "common/formats/point_encoding.hpp"

namespace millrace::cli {
namespace {

using client::FilecoinJob;

const filecoin::Partition& chosen_partition(const FilecoinJob& job, std::optional<std::uint32_t> index) {
    const std::uint32_t first = job.partitions.front().index, last = job.partitions.back().index;
    if (index.value_or(first) >= first && index.value_or(first) <= last)
        return job.partitions[index.value_or(first) - first];
    fail(Fault::input, "--partition is {}, but the payloads hold {}", *index,
         first == last ? fmt::format("only partition {}", first) : fmt::format("partitions {} to {}", first, last));
}

bool looks_like_proofs(std::string_view bytes) {
    constexpr std::size_t proof_bytes = 192;
    // Every compressed point begins with the same flag.
    bool flagged = bytes.size() % proof_bytes == 0;
    for (std::size_t offset = 0; flagged && offset < bytes.size(); offset += proof_bytes) {
        for (const unsigned point : {0, 48, 144})
            flagged &= (std::byte(bytes[offset + point]) & encoding::compressed_flag) != std::byte{0};
    }
    return flagged;
}

/// Every bincode payload has a length, and so a zero, near its start.
bool looks_like_text(std::string_view bytes) { return bytes.substr(0, 64).find('\0') == bytes.npos; }

/// If an output's path is left out, the first payload takes its place, and the rest may well make a valid job. So a
/// file of a payload's size is replaced only if it `looks_like_output`.
void check_holds_no_payload(const std::string& path, std::string_view argument,
                            const std::function<bool(std::string_view)>& looks_like_output) {
    constexpr std::uintmax_t least_payload_bytes = 768;
    std::error_code absent;
    if (std::filesystem::file_size(path, absent) < least_payload_bytes || absent) return;
    const MappedFile file(path);
    if (looks_like_output({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()})) return;
    fail(Fault::input,
         "{} is given as {}, but it holds something else, perhaps a payload. Name the output before the payloads, or "
         "remove the file",
         file.name(), argument);
}

client::Input open_params(const std::string& path) {
    client::Input key = client::Input::open(path);
    if (kind_of(MappedFile(key.file->duplicate(), key.name)) == FileKind::unknown)
        fail(Fault::input, "{} is not a .params, as Filecoin's keys are. The order is KEY PROOF PAYLOAD...", key.name);
    return key;
}

}  // namespace

int run_filecoin_prove(const FilecoinOptions& options, const ClusterFlags& flags) {
    const Config config = flags.resolve();
    const client::Input key = open_params(options.key);
    const KeyHeader header = read_key_header(MappedFile(key.file->duplicate(), key.name));
    ProofOutputs outputs(options.outputs);
    check_holds_no_payload(options.outputs.proof, "PROOF", looks_like_proofs);
    check_holds_no_payload(options.outputs.publics.value_or(""), "--public", looks_like_text);
    check_holds_no_payload(options.outputs.timings, "--timings", looks_like_text);
    outputs.check_distinct_from(*key.file);
    const FilecoinJob job = FilecoinJob::read(client::JobFiles::at(options.payloads, options.request), std::nullopt,
                                              [&](const Descriptor& file) { outputs.check_distinct_from(file); });
    outputs.check_distinct_from_config(flags.config);
    outputs.commit(prove_privately({.key = key, .filecoin = job.shape().id()}, header, job.inputs(), config));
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
    check_holds_no_payload(options.wtns, "--wtns", [](std::string_view bytes) { return bytes.starts_with("wtns"); });
    check_holds_no_payload(options.r1cs, "--r1cs", [](std::string_view bytes) { return bytes.starts_with("r1cs"); });
    if (wtns && r1cs) wtns->check_distinct_from(*r1cs);
    const FilecoinJob job = FilecoinJob::read(client::JobFiles::at(options.payloads, options.request), std::nullopt,
                                              [&](const Descriptor& file) {
                                                  for (const OutputFile* output : outputs)
                                                      output->check_distinct_from(FileStamp::of(file));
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
