#include "cli/bench/workload.hpp"

#include <algorithm>
#include <array>

#include "cli/bench/measure.hpp"
#include "cli/fabricate/request_files.hpp"
#include "cli/setup/setup.hpp"
#include "common/base/printable.hpp"
#include "common/base/progress_line.hpp"
#include "common/filecoin/statement.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/formats/snarkjs/wtns.hpp"

namespace millrace {
namespace fs = std::filesystem;

namespace {

fs::path reopenable(const std::string& path) {
    std::error_code error;
    fs::path real = fs::canonical(path, error);
    if (!fs::is_regular_file(real, error))
        fail(Fault::input, "{} must be a regular file, because every run reads it again", printable(path));
    return real;
}

}  // namespace

std::vector<std::string> Workload::circuit_arguments() const {
    return filecoin ? std::vector<std::string>{key, "--filecoin", filecoin->id} : std::vector<std::string>{key};
}

std::vector<std::string> Workload::job_arguments() const {
    return filecoin ? filecoin->arguments : std::vector<std::string>{witness};
}

std::vector<std::string> Workload::prove_arguments(const std::string& proof, const std::string& publics) const {
    if (!filecoin) return {"prove", key, witness, proof, publics};
    std::vector<std::string> words{"filecoin", "prove", key, proof};
    words.insert(words.end(), filecoin->arguments.begin(), filecoin->arguments.end());
    return words;
}

Workload Workload::of_files(const std::string& key, const std::string& witness) {
    const MappedFile key_file(key);
    const KeyHeader header = read_key_header(key_file);
    read_witness(MappedFile(witness), header, key_file.name());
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

Workload Workload::fabricated(const std::string& id, std::uint64_t seed, const std::string& key, const fs::path& folder,
                              const fs::path& millrace) {
    const auto shape = filecoin::Shape::parse(id);
    const fs::path own_folder = fs::absolute(fabricated_folder(folder, shape, seed));
    ProgressLine progress;
    progress.show("bench: fabricating a request");
    const filecoin::Fabricated proof = fabricate(filecoin::ProofType::current(shape), seed);
    const auto paths = filecoin::RequestFiles::of(proof).write(own_folder);
    FilecoinRequest request{shape.id(), paths.payloads, own_folder / "public.json"};
    request.arguments.insert(request.arguments.end(), {"--request", paths.request});

    std::vector<std::vector<Scalar>> publics;
    for (const filecoin::Partition& partition : proof.partitions) {
        publics.emplace_back();
        for (const filecoin::Element& input : public_inputs(partition)) publics.back().push_back(input.plain);
    }
    OutputFile publics_file(request.publics);
    publics_file.write(publics_to_json(publics));
    publics_file.commit();

    const std::string key_path = key.empty() ? (own_folder / "circuit.params").string() : key;
    if (key.empty() && !fs::exists(key_path)) {
        progress.show("bench: making a key");
        CapturedProcess(
            {millrace, {"setup", "--insecure", "--filecoin", shape.id(), "--seed", std::to_string(seed), key_path}})
            .expect_success();
    }
    const KeyHeader header = read_key_header(MappedFile(key_path));
    return {shape.id(), reopenable(key_path), {}, header, std::move(request)};
}

}  // namespace millrace
