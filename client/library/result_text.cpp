#include "client/library/result_text.hpp"

#include <millrace/millrace.h>
#include <array>
#include "client/results.hpp"

namespace millrace::library {

std::string result_text(const protocol::JobResult& result, int kind) {
    using client::ProofForm;
    const Result typed = client::typed_result(result);
    const bool wants_commitments = kind == MILLRACE_RESULT_COMMITMENTS || kind == MILLRACE_RESULT_COMMITMENT_LINES;
    if (const auto* commitments = std::get_if<Commitments>(&typed)) {
        if (!wants_commitments)
            fail(Fault::input, "the job gave commitments, and not proofs. Ask for MILLRACE_RESULT_COMMITMENTS");
        return kind == MILLRACE_RESULT_COMMITMENTS ? std::string(commitments->joined.begin(), commitments->joined.end())
                                                   : client::render_lines(*commitments);
    }
    if (wants_commitments) fail(Fault::input, "the job gave proofs, and not commitments");
    // In the order of the constants, from MILLRACE_RESULT_RAW on.
    constexpr std::array forms{ProofForm::raw, ProofForm::compressed, ProofForm::snarkjs_json, ProofForm::raw_publics,
                               ProofForm::publics_json};
    return client::render(std::get<Proofs>(typed), kind == MILLRACE_RESULT_GNARK ? ProofForm::gnark : forms.at(kind));
}

}  // namespace millrace::library
