#include "cli/proof_outputs.hpp"

#include <fmt/format.h>

#include "common/formats/json.hpp"
#include "common/formats/snarkjs_json.hpp"

namespace millrace::cli {
namespace {

std::string timings_to_json(const protocol::JobResult& result) {
    std::vector<std::string> phases;
    phases.reserve(result.timings.size());
    for (const protocol::Timing& timing : result.timings) {
        phases.push_back(fmt::format(R"({{"name": {}, "ms": {:.3f}}})", json_quoted(timing.name), timing.ms));
    }
    return fmt::format(R"({{"phases": [{}], "device": {}, "description": {}, "uploaded_bytes": {}}})"
                       "\n",
                       fmt::join(phases, ", "), json_quoted(result.device), json_quoted(result.description),
                       result.uploaded_bytes);
}

}  // namespace

ProofOutputs::ProofOutputs(const OutputPaths& paths) : proof_(paths.proof), publics_(paths.publics) {
    publics_.check_distinct_from(proof_);
    if (paths.timings.empty()) return;
    timings_.emplace(paths.timings);
    timings_->check_distinct_from(proof_);
    timings_->check_distinct_from(publics_);
}

void ProofOutputs::check_distinct_from(const Descriptor& input) const {
    const FileStamp stamp = FileStamp::of(input);
    proof_.check_distinct_from(stamp);
    publics_.check_distinct_from(stamp);
    if (timings_) timings_->check_distinct_from(stamp);
}

void ProofOutputs::commit(const protocol::JobResult& result) {
    std::vector<ProofBytes> proofs;
    std::vector<std::vector<Scalar>> publics;
    for (const protocol::PartitionProof& proof : result.proofs) {
        proofs.push_back({proof.curve, proof.bytes});
        publics.push_back(proof.publics);
    }
    proof_.write(proofs_to_json(proofs));
    publics_.write(publics_to_json(publics));
    if (!timings_) return OutputFile::commit_all({&proof_, &publics_});
    timings_->write(timings_to_json(result));
    OutputFile::commit_all({&proof_, &publics_, &*timings_});
}

}  // namespace millrace::cli
