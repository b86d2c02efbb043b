// millrace-prover: the arguments, files and exit statuses of rapidsnark's `prover`.
#include <unistd.h>

#include <cstdio>

#include "cli/prove_command.hpp"
#include "cli/resident_proof.hpp"
#include "cli/supervisor.hpp"
#include "client/rapidsnark/compact_json.hpp"
#include "client/results.hpp"
#include "common/formats/file_kind.hpp"
#include "common/os/process_setup.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::cli {
namespace {

void prove(char** paths) {
    const client::Input key = client::Input::open(paths[0]), witness = client::Input::open(paths[1]);
    const KeyHeader header = read_key_header(key.map());
    if (header.format != KeyFormat::zkey) fail_as_wrong_kind(key.map(), FileKind::zkey);
    // A running cluster could take an input.json, and the answer must not depend on whether one runs.
    if (kind_of(witness.map()) != FileKind::wtns) fail_as_wrong_kind(witness.map(), FileKind::wtns);
    OutputFile proof(unless_precious(paths[2])), publics(unless_precious(paths[3]));
    publics.check_distinct_from(proof);
    const auto resident = prove_with_resident_key(key, witness);
    const auto proofs = std::get<Proofs>(
        client::typed_result(resident ? *resident : prove_privately({key}, header, {witness}, load_config(""))));
    proof.write(rapidsnark::compact(client::render(proofs, client::ProofForm::snarkjs_json)));
    publics.write(rapidsnark::compact(client::render(proofs, client::ProofForm::publics_json)));
    OutputFile::commit_all({&proof, &publics});
}

/// Some callers take any standard error for a failure, so warnings are held back, and shown only with an error.
class HeldErrorOutput {
public:
    HeldErrorOutput() { ::dup2(held_.get(), STDERR_FILENO); }

    void release() const {
        ::dup2(real_.get(), STDERR_FILENO);
        if (FileStamp::of(held_).size_bytes > 0)
            static_cast<void>(write_fully(STDERR_FILENO, MappedFile(held_.duplicate(), "the log").bytes()));
    }

private:
    const Descriptor real_ = Descriptor::duplicate_of(STDERR_FILENO), held_ = create_memory_file("millrace-log");
};

int run(char** paths) {
    const HeldErrorOutput errors;
    try {
        prove(paths);
        return EXIT_SUCCESS;
    } catch (const Interrupted& interruption) {
        return 128 + interruption.signal;
    } catch (const ErrorWasReported&) {
        errors.release();
        return EXIT_FAILURE;
    } catch (...) {
        errors.release();
        throw;
    }
}

}  // namespace
}  // namespace millrace::cli

int main(int argc, char** argv) {
    millrace::set_up_process();
    try {
        if (argc != 5)
            millrace::fail(millrace::Fault::input,
                           "usage: millrace-prover CIRCUIT.zkey WITNESS.wtns PROOF.json PUBLIC.json");
        return millrace::cli::run(argv + 1);
    } catch (const std::exception&) {
        std::fprintf(stderr, "Error: %s\n", millrace::protocol::Failure::current("proving").message.c_str());
        return EXIT_FAILURE;
    }
}
