#include "cli/proof_outputs.hpp"

#include <cmath>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include "cli/command_io.hpp"
#include "client/results.hpp"
#include "common/base/printable.hpp"
#include "common/config/config.hpp"
#include "common/formats/bellman/params.hpp"
#include "common/formats/gnark/key_layout.hpp"
#include "common/formats/gnark/proofs.hpp"
#include "common/formats/gnark/verifying_key.hpp"
#include "common/formats/json_output.hpp"

namespace millrace::cli {
namespace {

boost::json::value timing_to_json(const protocol::Timing& timing) { return {{"name", timing.name}, {"ms", timing.ms}}; }

/// The rate is of the partitions that had an upload, which those on a CPU do not.
void add_upload(boost::json::object& object, std::span<const protocol::PartitionTimings> partitions) {
    std::uint64_t bytes = 0, timed_bytes = 0;
    double ms = 0;
    for (const protocol::PartitionTimings& partition : partitions) {
        bytes += partition.uploaded_bytes;
        for (const protocol::Timing& timing : partition.timings) {
            if (timing.name != "upload") continue;
            timed_bytes += partition.uploaded_bytes;
            ms += timing.ms;
        }
    }
    object["uploaded_bytes"] = bytes;
    object["upload_bytes_per_second"] = nullptr;
    if (ms > 0) object["upload_bytes_per_second"] = std::llround(1e3 * static_cast<double>(timed_bytes) / ms);
}

std::string timings_to_json(const protocol::JobResult& result) {
    boost::json::object job{{"phases", array_of(result.timings, timing_to_json)},
                            {"device", result.device},
                            {"description", result.description},
                            {"key_sha256", text_or_null(result.key_sha256)}};
    add_upload(job, result.partitions);
    job["partitions"] = array_of(result.partitions, [](const protocol::PartitionTimings& partition) {
        boost::json::object object{{"phases", array_of(partition.timings, timing_to_json)},
                                   {"device", partition.device}};
        add_upload(object, {&partition, 1});
        return object;
    });
    return json_line(std::move(job));
}

}  // namespace

const std::string& unless_precious(const std::string& path, std::string_view replaceable) {
    constexpr std::streamsize examined_bytes = 1024;
    std::error_code absent;
    std::string start(examined_bytes, ' ');
    if (std::filesystem::is_regular_file(path, absent))
        std::ifstream(path, std::ios::binary).read(start.data(), examined_bytes);
    const auto bytes = std::as_bytes(std::span(start));
    if (gnark::starts_like_raw_proof(bytes)) return path;
    if (gnark::starts_like_proving_key(bytes) || (gnark::verifying_key_curve(bytes) && !starts_like_params(bytes)))
        fail(Fault::input,
             "{} is an output here, and that would overwrite a key of gnark's. Are the arguments in the right order?",
             printable(path));
    const std::string kind = starts_like_params(bytes)                         ? "params or .vk"
                             : start.starts_with(std::string_view("\0asm", 4)) ? "wasm"
                                                                               : start.substr(0, 4);
    if (kind == replaceable) return path;
    if (kind == "zkey" || kind == "wtns" || kind == "r1cs" || kind == "ptau" || kind == "wasm" ||
        kind == "params or .vk") {
        fail(Fault::input,
             "{} is an output here, and that would overwrite a .{} file. Are the arguments in the right order?",
             printable(path), kind);
    }
    return path;
}

ProofOutputs::ProofOutputs(const OutputPaths& paths) : proof_(unless_precious(paths.proof)) {
    if (paths.publics) publics_.emplace(unless_precious(*paths.publics)).check_distinct_from(proof_);
    if (paths.timings.empty()) return;
    timings_.emplace(unless_precious(paths.timings)).check_distinct_from(proof_);
    if (publics_) timings_->check_distinct_from(*publics_);
}

std::vector<OutputFile*> ProofOutputs::files() {
    std::vector<OutputFile*> wanted{&proof_};
    if (publics_) wanted.push_back(&*publics_);
    if (timings_) wanted.push_back(&*timings_);
    return wanted;
}

void ProofOutputs::check_distinct_from(const Descriptor& input) {
    for (const OutputFile* file : files()) file->check_distinct_from(FileStamp::of(input));
}

void ProofOutputs::check_distinct_from_config(const std::string& flag) {
    if (const Descriptor file(::open(config_path(flag).c_str(), O_PATH | O_CLOEXEC)); file) check_distinct_from(file);
}

void ProofOutputs::commit(const protocol::JobResult& result) {
    const auto proofs = std::get<Proofs>(client::typed_result(result));
    proof_.write(client::render(proofs, client::ProofForm::usual));
    if (publics_) publics_->write(client::render(proofs, client::ProofForm::publics_json));
    if (timings_) timings_->write(timings_to_json(result));
    OutputFile::commit_all(files());
}

CommitmentOutputs::CommitmentOutputs(const std::string& timings) {
    if (!timings.empty()) timings_.emplace(unless_precious(timings));
}

void CommitmentOutputs::check_distinct_from(const Descriptor& input) const {
    if (timings_) timings_->check_distinct_from(FileStamp::of(input));
}

void CommitmentOutputs::commit(const protocol::JobResult& result) {
    if (timings_) timings_->write(timings_to_json(result));
    print_result(client::render_lines(std::get<Commitments>(client::typed_result(result))));
    if (timings_) timings_->commit();
}

}  // namespace millrace::cli
