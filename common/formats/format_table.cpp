#include "common/formats/format_table.hpp"

#include <array>

#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/bellman/params.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/gnark/decoded_key.hpp"
#include "common/formats/kzg/trusted_setup.hpp"
#include "common/formats/proving_key.hpp"
#include "common/formats/snarkjs/zkey.hpp"

namespace millrace {
namespace {

template <FileKind Kind>
bool is_of_kind(const MappedFile& file) {
    return kind_of(file) == Kind;
}

/// The two layouts differ in their proofs, and `inspect` tells them apart.
constexpr Format gnark_format(KeyFormat id, std::string_view name, ProofEncoding encoding) {
    return {
        .id = id,
        .name = name,
        .operation = Operation::prove,
        .detect =
            [](const MappedFile& file) { return gnark::is_decoded_key(file) || kind_of(file) == FileKind::gnark_key; },
        .inspect = gnark::inspect_key,
        .has_input_rows = false,
        .check_vkey = gnark::check_key_pair,
        .decode = [](const MappedFile& file, const MappedFile* vkey, const Descriptor& out,
                     const DecodeProgress& progress) { gnark::decode_key(file, *vkey, out, progress); },
        .load =
            [](const MappedFile& file, const MappedFile*) {
                return with_curve(gnark::inspect_key(file).key()->curve, [&]<class Curve>(Curve) {
                    return AnyProvingKey(gnark::read_decoded_key<Curve>(file));
                });
            },
        .encoding = encoding};
}

constexpr std::array<Format, 6> formats{{
    {.id = KeyFormat::zkey,
     .name = "zkey",
     .operation = Operation::prove,
     .detect = is_of_kind<FileKind::zkey>,
     .inspect =
         [](const MappedFile& file) {
             return CircuitHeader{KeyFormat::zkey, read_zkey_header(file)};
         },
     .holds_constraints = true,
     .load =
         [](const MappedFile& file, const MappedFile*) {
             return with_curve(read_zkey_header(file).curve,
                               [&]<class Curve>(Curve) { return AnyProvingKey(read_proving_key<Curve>(file)); });
         },
     .encoding = ProofEncoding::snarkjs_json},
    {.id = KeyFormat::params,
     .name = "params",
     .operation = Operation::prove,
     .detect = [](const MappedFile& file) { return is_decoded_key(file) || kind_of(file) == FileKind::params; },
     .inspect =
         [](const MappedFile& file) {
             if (is_decoded_key(file)) return CircuitHeader{KeyFormat::params, read_decoded_header(file)};
             const KeyHeader header = read_params_layout(file).header;
             return CircuitHeader{KeyFormat::params, header, decoded_key_bytes(header)};
         },
     .needs_densities = true,
     .decode = [](const MappedFile& file, const MappedFile*, const Descriptor& out,
                  const DecodeProgress& progress) { decode_params(file, out, progress); },
     .load = [](const MappedFile& file,
                const MappedFile* densities) { return AnyProvingKey(read_decoded_key(file, *densities)); },
     .encoding = ProofEncoding::compressed},
    {.id = KeyFormat::ptau,
     .name = "ptau",
     .operation = Operation::commit,
     .detect = is_of_kind<FileKind::ptau>,
     .inspect =
         [](const MappedFile& file) {
             return CircuitHeader{KeyFormat::ptau, read_setup_header(file)};
         }},
    {.id = KeyFormat::blobs,
     .name = "blobs",
     .operation = Operation::commit,
     .detect = is_trusted_setup,
     .inspect =
         [](const MappedFile& file) {
             return CircuitHeader{KeyFormat::blobs, read_setup_header(file)};
         }},
    gnark_format(KeyFormat::gnark, "gnark", ProofEncoding::gnark),
    gnark_format(KeyFormat::gnark_08, "gnark-0.8", ProofEncoding::gnark_08),
}};

}  // namespace

const Format& format_of(KeyFormat id) {
    const auto index = static_cast<std::size_t>(id);
    if (index >= formats.size()) fail(Fault::system, "there is no key format number {}", index);
    return formats[index];
}

const Format& detect_format(const MappedFile& file) {
    for (const Format& format : formats) {
        if (format.detect(file)) return format;
    }
    fail_as_wrong_kind(file, FileKind::zkey);
}

KeyHeader read_key_header(const MappedFile& file) {
    const Format& format = detect_format(file);
    if (format.operation != Operation::prove) fail_as_wrong_kind(file, FileKind::zkey);
    return std::get<KeyHeader>(format.inspect(file).sizes);
}

}  // namespace millrace
