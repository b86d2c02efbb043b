#include "cli/bench/workload.hpp"

#include <algorithm>
#include <array>

#include "cli/setup/setup.hpp"
#include "common/base/printable.hpp"
#include "common/base/progress_line.hpp"
#include "common/formats/wtns.hpp"

namespace millrace {
namespace fs = std::filesystem;

Workload Workload::of_files(const std::string& key, const std::string& witness) {
    const MappedFile key_file(key);
    const KeyHeader header = read_key_header(key_file);
    read_witness(MappedFile(witness), header, key_file.name());
    const auto reopenable = [](const std::string& path) {
        std::error_code error;
        fs::path real = fs::canonical(path, error);
        if (!fs::is_regular_file(real, error)) {
            fail(Fault::input, "{} must be a regular file, because every run reads it again", printable(path));
        }
        return real;
    };
    return {key_file.name(), reopenable(key), reopenable(witness), header};
}

Workload Workload::generated(const CircuitSpec& spec, const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) fail(Fault::input, "cannot create {}: {}", printable(folder.string()), error.message());
    const std::string stem = folder / spec.name();
    const std::string r1cs = stem + ".r1cs", witness = stem + ".wtns", key = stem + ".zkey", vkey = stem + ".vkey.json";

    if (!std::ranges::all_of(std::array{r1cs, witness, key, vkey},
                             [&](auto& path) { return fs::exists(path, error); })) {
        OutputFile r1cs_file(r1cs), witness_file(witness), key_file(key), vkey_file(vkey);
        ProgressLine progress;
        progress.show("bench: generating " + spec.name());
        write_circuit(spec, r1cs_file, witness_file);
        OutputFile::commit_all({&r1cs_file, &witness_file});
        vkey_file.write(write_insecure_key(MappedFile(r1cs), key_file, spec.seed));
        OutputFile::commit_all({&key_file, &vkey_file});
    }
    Workload workload = of_files(key, witness);
    workload.name = spec.name();
    return workload;
}

}  // namespace millrace
