#pragma once

#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/bellman/params.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/gnark/decoded_key.hpp"
#include "common/formats/gnark/verifying_key.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/verifier/verifier.hpp"

namespace millrace {

/// gnark's raw key on BLS12-381 starts as bellperson's does. A .vk is the same as that of gnark 0.8, and a .params goes
/// on with H, of which it has at least one point.
inline bool is_gnark_vkey(const MappedFile& file) {
    const FileKind kind = kind_of(file);
    if (kind != FileKind::params) return kind == FileKind::gnark_vkey;
    try {
        gnark::read_verifying_key<Bls12381>(file.bytes(), file.name());
        return true;
    } catch (const gnark::UnknownVersion&) {
        throw;
    } catch (const Error&) {
        return false;
    }
}

/// Calls `visit` with the `VerifyingKey` in snarkjs's JSON, a .zkey, a .params, a .vk or gnark's file. A point outside
/// its group is a `Fault::input`.
template <class Visitor>
auto with_verifying_key(const MappedFile& file, const Visitor& visit) {
    const auto visit_checked = [&](const auto& key) {
        file.check_unchanged();
        if (const std::optional<std::string> point = first_bad_point(key)) {
            fail(Fault::input, "{} is damaged: {} is off the curve, outside its subgroup or at infinity", file.name(),
                 *point);
        }
        return visit(key);
    };
    if (is_decoded_key(file)) return visit_checked(read_decoded_vk(file));
    if (gnark::is_decoded_key(file))
        return with_curve(read_key_header(file).curve, [&]<class Curve>(Curve) {
            return visit_checked(gnark::read_decoded_key<Curve>(file).verifying_key);
        });
    if (const auto curve = gnark::verifying_key_curve(file.bytes()); curve && is_gnark_vkey(file))
        return with_curve(*curve, [&]<class Curve>(Curve) {
            return visit_checked(gnark::read_verifying_key<Curve>(file.bytes(), file.name()).key);
        });
    const FileKind kind = kind_of(file);
    if (kind == FileKind::gnark_key)
        fail(Fault::input, "{} is a proving key of gnark's, which does not hold its verifying key", file.name());
    if (kind == FileKind::params) return visit_checked(read_vk(file));
    const bool is_zkey = kind == FileKind::zkey;
    return with_curve(is_zkey ? read_key_header(file).curve : read_verifying_key_curve(file), [&]<class Curve>(Curve) {
        return visit_checked(is_zkey ? read_proving_key<Curve>(file).verifying_key
                                     : read_verifying_key_json<Curve>(file));
    });
}

}  // namespace millrace
