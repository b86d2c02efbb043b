#include "cli/setup_command.hpp"

#include "cli/setup/powers_of_tau.hpp"
#include "cli/setup/setup.hpp"
#include "common/base/printable.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/r1cs.hpp"

namespace millrace {
namespace {

const char* who_knows_the_trapdoor(const SetupOptions& options) {
    return options.seed ? "anyone who guesses the seed" : "anyone who saw this process's memory";
}

void make_ptau(const SetupOptions& options) {
    if (options.files.size() != 1) fail(Fault::input, "with --ptau, name only the file to write");
    const unsigned power = options.ptau_power.value();
    if (power < 1 || power > PtauSpec::max_power) {
        fail(Fault::input, "--ptau takes a power from 1 to {}, such as 20 for 2^20 scalars, not {}",
             PtauSpec::max_power, power);
    }
    const std::optional<CurveId> curve = curve_named(options.curve);
    if (!curve) fail(Fault::input, "--curve takes bn254 or bls12-381, not \"{}\"", printable(options.curve));
    OutputFile file(options.files.front());
    fmt::print(stderr, "warning: this setup is insecure: {} can forge proofs with it. Use it for tests only.\n",
               who_knows_the_trapdoor(options));
    write_insecure_ptau({*curve, power, options.seed}, file);
    file.commit();
}

}  // namespace

int run_setup(const SetupOptions& options) {
    if (!options.insecure) {
        fail(Fault::input,
             "setup makes keys for tests and benchmarks only, because one process knows their trapdoor. Pass "
             "--insecure to go on; a key for real use needs a ceremony, such as snarkjs's.");
    }
    if (options.ptau_power) {
        make_ptau(options);
        return 0;
    }
    if (options.files.size() != 2)
        fail(Fault::input, "R1CS and KEY are required, and no more. See `millrace setup --help`");
    const MappedFile r1cs(options.files[0]);
    const R1csHeader circuit = read_r1cs_header(r1cs);
    OutputFile key(options.files[1]);
    key.check_distinct_from(r1cs.stamp());
    std::optional<OutputFile> vkey;
    if (!options.vkey.empty()) {
        vkey.emplace(options.vkey);
        vkey->check_distinct_from(r1cs.stamp());
        vkey->check_distinct_from(key);
    }

    fmt::print(stderr, "warning: this key is insecure: {} can forge proofs with it. Use it for tests only.\n",
               who_knows_the_trapdoor(options));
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
