#include "millrace/rapidsnark/verifier.h"

#include <cstdio>

#include "common/base/error.hpp"
#include "common/os/shared_memory.hpp"
#include "common/proof_files/verify_files.hpp"

namespace {

using namespace millrace;

/// It is frozen, so mapping it installs no signal handler in the caller's program.
MappedFile file_of(const char* text, const char* name) {
    if (text == nullptr || *text == '\0') fail(Fault::input, "{} is empty", name);
    Descriptor file = create_memory_file("millrace-json");
    if (!write_fully(file.get(), std::as_bytes(std::span(std::string_view(text)))))
        fail_with_errno(Fault::memory, "copy", name);
    freeze_memory_file(file);
    return {std::move(file), name};
}

}  // namespace

int groth16_verify(const char* proof, const char* publics, const char* verifying_key, char* error,
                   unsigned long error_bytes) {
    try {
        const Verdict verdict = verify_files(file_of(verifying_key, "the verification key"),
                                             file_of(publics, "the public signals"), file_of(proof, "the proof"));
        if (verdict.partitions != 1) fail(Fault::input, "the proof is a list of {} proofs", verdict.partitions);
        return verdict.fault ? VERIFIER_INVALID_PROOF : VERIFIER_VALID_PROOF;
    } catch (const std::exception& failure) {
        if (error != nullptr) std::snprintf(error, error_bytes, "%s", failure.what());
        return VERIFIER_ERROR;
    }
}
