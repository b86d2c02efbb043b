#pragma once

#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/bellman/params.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/verifier/verifier.hpp"

namespace millrace {

/// Calls `visit` with the `VerifyingKey` in snarkjs's JSON, a .zkey, a .params or a .vk. A point outside its group is a
/// `Fault::input`.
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
    const FileKind kind = kind_of(file);
    if (kind == FileKind::params) return visit_checked(read_vk(file));
    const bool is_zkey = kind == FileKind::zkey;
    return with_curve(is_zkey ? read_key_header(file).curve : read_verifying_key_curve(file), [&]<class Curve>(Curve) {
        return visit_checked(is_zkey ? read_proving_key<Curve>(file).verifying_key
                                     : read_verifying_key_json<Curve>(file));
    });
}

}  // namespace millrace
