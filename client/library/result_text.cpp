#include "client/library/result_text.hpp"

#include <millrace/millrace.h>

#include "client/polynomials.hpp"
#include "common/formats/compressed_proof.hpp"
#include "common/formats/snarkjs_json.hpp"

namespace millrace::library {

std::string result_text(const protocol::JobResult& result, int kind) {
    if (kind == MILLRACE_RESULT_COMMITMENTS || kind == MILLRACE_RESULT_COMMITMENT_LINES) {
        if (!is_setup(result.key_format)) fail(Fault::input, "the job gave proofs, and not commitments");
        return kind == MILLRACE_RESULT_COMMITMENTS ? client::joined_commitments(result)
                                                   : client::commitment_lines(result);
    }
    if (is_setup(result.key_format))
        fail(Fault::input, "the job gave commitments, and not proofs. Ask for MILLRACE_RESULT_COMMITMENTS");

    std::vector<ProofBytes> proofs;
    std::vector<std::vector<Scalar>> publics;
    std::string raw_proofs, raw_publics;
    for (const protocol::PartitionProof& proof : result.proofs) {
        if (kind == MILLRACE_RESULT_COMPRESSED && proof.curve != CurveId::bls12_381) {
            fail(Fault::input, "a proof on {} has no compressed form", curve_name(proof.curve));
        }
        proofs.push_back({proof.curve, proof.bytes});
        publics.push_back(proof.publics);
        raw_proofs.append(proof.bytes.begin(), proof.bytes.end());
        for (const Scalar& signal : proof.publics)
            raw_publics.append(reinterpret_cast<const char*>(&signal), sizeof(signal));
    }
    switch (kind) {
        case MILLRACE_RESULT_COMPRESSED:
            return proofs_to_compressed(proofs);
        case MILLRACE_RESULT_PROOF_JSON:
            return proofs_to_json(proofs);
        case MILLRACE_RESULT_PUBLICS:
            return raw_publics;
        case MILLRACE_RESULT_PUBLICS_JSON:
            return publics_to_json(publics);
        default:
            return raw_proofs;
    }
}

}  // namespace millrace::library
