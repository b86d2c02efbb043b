#include "cli/setup_command.hpp"

#include <deque>

#include "cli/programs.hpp"
#include "cli/setup/powers_of_tau.hpp"
#include "cli/setup/setup.hpp"
#include "common/base/printable.hpp"
#include "common/filecoin/shape.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/os/unnamed_file.hpp"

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

/// The .r1cs may be large, so it goes to the disk that the key will lie on, in a file with no name.
MappedFile filecoin_r1cs(const filecoin::Shape& shape, const std::string& key_path) {
    Descriptor file = create_unnamed_file(std::filesystem::absolute(key_path).parent_path());
    const std::string name = "the circuit " + shape.id();
    cli::run_synth_task({.filecoin = shape.id(), .r1cs_name = name}, {{protocol::r1cs_descriptor, file.get()}});
    return {std::move(file), name};
}

void make_key(const SetupOptions& options) {
    const auto shape = options.filecoin ? std::optional(filecoin::Shape::parse(*options.filecoin)) : std::nullopt;
    std::optional<MappedFile> r1cs;
    if (!shape) read_r1cs_header(r1cs.emplace(options.files.front()));

    const std::string& key_path = options.files.back();
    std::deque<OutputFile> files;
    std::vector<OutputFile*> outputs;
    const auto add_output = [&](const std::string& path) {
        if (std::error_code absent; std::filesystem::path(path).filename().string().starts_with("v28-") &&
                                    std::filesystem::exists(path, absent))
            fail(Fault::input, "{} has the name of one of Filecoin's own keys, so an insecure one does not replace it",
                 printable(path));
        OutputFile& file = files.emplace_back(path);
        if (r1cs) file.check_distinct_from(r1cs->stamp());
        for (const OutputFile* other : outputs) file.check_distinct_from(*other);
        return outputs.emplace_back(&file);
    };
    const bool is_params = key_path.ends_with(".params"), names_vk = is_params && options.vkey.ends_with(".vk");
    OutputFile& key = *add_output(key_path);
    OutputFile* const vk = !is_params ? nullptr
                           : names_vk ? add_output(options.vkey)
                                      : add_output(std::filesystem::path(key_path).replace_extension(".vk"));
    OutputFile* const json = options.vkey.empty() || names_vk ? nullptr : add_output(options.vkey);

    fmt::print(stderr, "warning: this key is insecure: {} can forge proofs with it. Use it for tests only.\n",
               who_knows_the_trapdoor(options));
    if (shape) r1cs = filecoin_r1cs(*shape, key_path);
    if (read_r1cs_header(*r1cs).uses_custom_gates)
        fmt::print(stderr, "warning: {} uses custom gates, which Groth16 does not enforce\n", r1cs->name());
    const std::string verifying_key =
        is_params ? write_insecure_params(*r1cs, key, *vk, options.seed) : write_insecure_key(*r1cs, key, options.seed);
    if (json != nullptr) json->write(verifying_key);
    OutputFile::commit_all(outputs);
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
    if (options.filecoin && (options.files.size() != 1 || !options.files[0].ends_with(".params")))
        fail(Fault::input, "with --filecoin, name only the key to write, as KEY.params");
    if (!options.filecoin && options.files.size() != 2)
        fail(Fault::input, "R1CS and KEY are required, and no more. See `millrace setup --help`");
    make_key(options);
    return 0;
}

}  // namespace millrace
