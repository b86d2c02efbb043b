#include "cli/setup_command.hpp"

#include "cli/setup/setup.hpp"
#include "common/formats/r1cs.hpp"

namespace millrace {

int run_setup(const SetupOptions& options) {
    if (!options.insecure) {
        fail(Fault::input,
             "setup makes keys for tests and benchmarks only, because one process knows their trapdoor. Pass "
             "--insecure to go on; a key for real use needs a ceremony, such as snarkjs's.");
    }
    const MappedFile r1cs(options.r1cs);
    const R1csHeader circuit = read_r1cs_header(r1cs);
    OutputFile key(options.key);
    key.check_distinct_from(r1cs.stamp());
    std::optional<OutputFile> vkey;
    if (!options.vkey.empty()) {
        vkey.emplace(options.vkey);
        vkey->check_distinct_from(r1cs.stamp());
        vkey->check_distinct_from(key);
    }

    fmt::print(stderr, "warning: this key is insecure: {} can forge proofs with it. Use it for tests only.\n",
               options.seed ? "anyone who guesses the seed" : "anyone who saw this process's memory");
    if (circuit.uses_custom_gates) {
        fmt::print(stderr, "warning: {} uses custom gates, which Groth16 does not enforce\n", r1cs.name());
    }
    const std::string verifying_key = write_insecure_key(r1cs, key, options.seed);
    if (vkey) {
        vkey->write(verifying_key);
        OutputFile::commit_all({&key, &*vkey});
    } else {
        key.commit();
    }
    return 0;
}

}  // namespace millrace
