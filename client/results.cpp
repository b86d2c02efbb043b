#include "client/results.hpp"

#include "common/formats/bellman/compressed_proof.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/gnark/proofs.hpp"
#include "common/formats/kzg/commitments.hpp"
#include "common/formats/kzg/records.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"

namespace millrace::client {

namespace {

void refuse_commitments(const Proofs& result) {
    const ProofBytes& proof = result.proofs.at(0);
    if (with_curve(proof.curve, [&]<class Curve>(Curve) { return proof.commitments<Curve>().points.empty(); })) return;
    fail(Fault::input, "the proof has commitments, which only gnark's form can hold");
}

}  // namespace

Result typed_result(const protocol::JobResult& result) {
    const Format& format = format_of(result.key_format);
    if (format.operation == Operation::commit) {
        Commitments all{.curve = result.proofs.at(0).curve};
        for (const protocol::PartitionProof& batch : result.proofs) append_records(all, batch.bytes);
        return all;
    }
    Proofs all{.encoding = format.encoding};
    for (const protocol::PartitionProof& partition : result.proofs) {
        all.proofs.push_back({partition.curve, partition.bytes});
        all.publics.push_back(partition.publics);
    }
    return all;
}

std::string render(const Proofs& result, ProofForm form) {
    std::string raw;
    switch (form) {
        case ProofForm::usual:
            if (result.encoding == ProofEncoding::gnark || result.encoding == ProofEncoding::gnark_08)
                return render(result, ProofForm::gnark);
            return render(
                result, result.encoding == ProofEncoding::compressed ? ProofForm::compressed : ProofForm::snarkjs_json);
        case ProofForm::gnark:
            return gnark::proofs_to_raw(result.proofs, result.encoding == ProofEncoding::gnark_08);
        case ProofForm::compressed:
            refuse_commitments(result);
            if (const CurveId curve = result.proofs.at(0).curve; curve != CurveId::bls12_381)
                fail(Fault::input, "a proof on {} has no compressed form", curve_name(curve));
            return proofs_to_compressed(result.proofs);
        case ProofForm::snarkjs_json:
            refuse_commitments(result);
            return proofs_to_json(result.proofs);
        case ProofForm::publics_json:
            return publics_to_json(result.publics);
        case ProofForm::raw:
            for (const ProofBytes& proof : result.proofs) raw.append(proof.bytes.begin(), proof.bytes.end());
            break;
        case ProofForm::raw_publics:
            for (const std::vector<Scalar>& signals : result.publics) {
                for (const Scalar& signal : signals) raw.append(reinterpret_cast<const char*>(&signal), sizeof(signal));
            }
            break;
    }
    return raw;
}

std::string render_lines(const Commitments& result) {
    std::string lines;
    for (const std::string& text :
         result.parts.any() ? record_texts(result) : commitment_texts(result.curve, result.joined))
        lines.append(text).push_back('\n');
    return lines;
}

}  // namespace millrace::client
