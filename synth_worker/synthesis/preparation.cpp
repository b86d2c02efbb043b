#include "synth_worker/synthesis/preparation.hpp"

#include "common/formats/format_table.hpp"
#include "synth_worker/synthesis/matrix_builder.hpp"

namespace millrace {

std::vector<Descriptor> prepare_key(const MappedFile& key, const MappedFile* r1cs, const Descriptor* decoded,
                                    const PreparationProgress& progress) {
    const Format& format = detect_format(key);
    const CircuitHeader header = format.inspect(key);
    std::vector<Descriptor> files;
    if (format.holds_constraints) {
        files.push_back(build_matrices(key));
        return files;
    }

    // The circuit comes first, so that the wrong one is refused before the long part.
    if (r1cs != nullptr) {
        if (progress) progress("reading " + r1cs->name());
        CircuitMatrices built = build_matrices(*r1cs, *header.key(), key.name());
        files.push_back(std::move(built.matrices));
        if (built.densities) files.push_back(std::move(built.densities));
    }
    if (header.decoded_bytes == 0) return files;
    if (decoded == nullptr || format.check_vkey != nullptr)
        fail(Fault::system, "there is no file to decode {} into", key.name());
    format.decode(key, nullptr, *decoded, [&](unsigned percent) {
        if (progress) progress(fmt::format("decoding {}: {}%", key.name(), percent));
    });
    return files;
}

}  // namespace millrace
