#include "cli/verify_command.hpp"

#include "common/proof_files/verify_files.hpp"

namespace millrace {

int run_verify(const VerifyOptions& options) {
    const MappedFile key(options.key);
    const MappedFile publics(options.publics);
    const MappedFile proofs(options.proof);
    const Verdict verdict = verify_files(key, publics, proofs);
    if (verdict.fault) {
        fmt::print("invalid: {}\n", *verdict.fault);
    } else {
        fmt::print("valid{}{}\n", verdict.partitions > 1 ? fmt::format(": all {} partitions", verdict.partitions) : "",
                   verdict.is_for_solidity ? " (with Solidity's hash of the commitments)" : "");
    }
    return verdict.fault ? 1 : 0;
}

}  // namespace millrace
