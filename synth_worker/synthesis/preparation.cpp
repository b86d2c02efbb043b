#include "synth_worker/synthesis/preparation.hpp"

#include "common/formats/decoded_key.hpp"
#include "synth_worker/synthesis/matrices.hpp"

namespace millrace {

std::vector<Descriptor> prepare_key(const MappedFile& key, const MappedFile* r1cs, const Descriptor* decoded,
                                    const PreparationProgress& progress) {
    const KeyHeader header = read_key_header(key);
    std::vector<Descriptor> files;
    if (header.format == KeyFormat::zkey) {
        files.push_back(build_matrices(key));
        return files;
    }

    // The circuit comes first, so that the wrong one is refused before the long part.
    if (r1cs != nullptr) {
        if (progress) progress("reading " + r1cs->name());
        CircuitMatrices built = build_matrices(*r1cs, header, key.name());
        files.push_back(std::move(built.matrices));
        files.push_back(std::move(built.densities));
    }
    if (is_decoded_key(key)) return files;
    if (decoded == nullptr) fail(Fault::system, "there is no file to decode {} into", key.name());
    decode_params(key, *decoded, [&](unsigned percent) {
        if (progress) progress(fmt::format("decoding {}: {}%", key.name(), percent));
    });
    return files;
}

}  // namespace millrace
