#include <strings.h>

#include "common/base/printable.hpp"
#include "common/formats/integer_text.hpp"
#include "common/formats/json.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"

namespace millrace {
namespace {

constexpr std::string_view key_role = "a verification key", proof_role = "a proof",
                           publics_role = "a list of public signals";

/// snarkjs 0.1 spelt it differently.
std::string_view alpha_name(const Json& key) { return key.find("vk_alfa_1") != nullptr ? "vk_alfa_1" : "vk_alpha_1"; }

/// One of snarkjs's JSON files. Each `where` names a value for messages.
class Document {
public:
    Document(const MappedFile& file, std::string_view role) : name_(file.name()), role_(role), root_(read_json(file)) {
        const bool is_list = root_.kind == Json::Kind::array;
        const Json& first = is_list && !root_.items.empty() ? root_.items.front() : root_;
        std::string_view found = role;
        if (first.find(alpha_name(first)) != nullptr) {
            found = key_role;
        } else if (first.find("pi_a") != nullptr) {
            found = proof_role;
        } else if (is_list && first.kind != Json::Kind::object) {
            found = publics_role;
        }
        if (found != role) {
            fail(Fault::input, "{} is {}, not {}. Are the arguments in the right order?", name_, found, role);
        }
    }

    [[nodiscard]] const Json& root() const { return root_; }

    [[noreturn]] void refuse(std::string_view where, std::string_view problem) const {
        fail(Fault::input, "{} is not {}: {} {}", name_, role_, where, problem);
    }

    [[nodiscard]] const Json& member(const Json& object, std::string_view key) const {
        const Json* value = object.find(key);
        if (value == nullptr) refuse(key, "is missing");
        return *value;
    }

    [[nodiscard]] const std::vector<Json>& list(const Json& value, std::string_view where) const {
        if (value.kind != Json::Kind::array) refuse(where, "must be an array");
        return value.items;
    }

    template <std::size_t N>
    [[nodiscard]] BigInt<N> integer(const Json& value, std::string_view where) const {
        const std::optional<BigInt<N>> parsed = parse_integer<N>(value.text);
        if (!parsed) refuse(where, "must be an integer, written out in decimal or after 0x");
        return *parsed;
    }

    /// Three coordinates as snarkjs writes them, or x and y alone.
    template <class F>
    [[nodiscard]] Affine<F> point(const Json& value, std::string_view where) const {
        const std::vector<Json>& coordinates = list(value, where);
        if (coordinates.size() != 2 && coordinates.size() != 3) refuse(where, "must have three coordinates");
        const Affine<F> point{element<F>(coordinates[0], where), element<F>(coordinates[1], where)};
        const F z = coordinates.size() == 3 ? element<F>(coordinates[2], where) : F::one();
        if (!point.x.is_reduced() || !point.y.is_reduced()) return point;
        if (!z.is_reduced()) return {z, z};
        // snarkjs takes the coordinates as Jacobian. A zero z has the inverse zero, which gives infinity.
        const F inverse = z == F::one() ? z : z.inverse();
        return {point.x * inverse.square(), point.y * inverse.square() * inverse};
    }

    template <class F>
    [[nodiscard]] Affine<F> member_point(const Json& object, std::string_view key) const {
        return point<F>(member(object, key), key);
    }

    /// Refuses another protocol or an unknown curve. Either label may be absent.
    [[nodiscard]] std::optional<CurveId> labelled_curve(const Json& object) const {
        const Json* protocol = object.find("protocol");
        if (protocol != nullptr && protocol->kind != Json::Kind::null &&
            strcasecmp(protocol->text.c_str(), "groth16") != 0 && protocol->text != "groth") {
            fail(Fault::input, "{} is for the protocol {}, and only Groth16 is supported", name_, excerpt(*protocol));
        }
        const Json* label = object.find("curve");
        if (label == nullptr || label->text.empty()) return std::nullopt;
        const std::optional<CurveId> curve = curve_named(label->text);
        if (!curve) {
            fail(Fault::input, "{} is for the curve {}, and only BN254 (bn128) and BLS12-381 are supported", name_,
                 excerpt(*label));
        }
        return curve;
    }

    [[nodiscard]] CurveId curve_of_point(const Json& object, std::string_view key) const {
        return member_point<Bls12381::Fp>(object, key).is_on_curve(Bls12381::b1) ? CurveId::bls12_381 : CurveId::bn254;
    }

    void check_labels(const Json& object, CurveId wanted) const {
        if (const CurveId curve = labelled_curve(object).value_or(wanted); curve != wanted) {
            fail(Fault::input, "{} is for the curve {}, but the key is for {}", name_, curve_name(curve),
                 curve_name(wanted));
        }
    }

private:
    static std::string excerpt(const Json& value) { return '"' + printable(value.text.substr(0, 40)) + '"'; }

    template <class F>
    [[nodiscard]] F element(const Json& value, std::string_view where) const {
        if constexpr (requires { typename F::Base; }) {
            if (value.kind != Json::Kind::array || value.items.size() != 2)
                refuse(where, "must have pairs of integers");
            return {element<typename F::Base>(value.items[0], where), element<typename F::Base>(value.items[1], where)};
        } else {
            constexpr std::size_t limbs = F::Int::limb_count;
            const BigInt<limbs> plain = integer<limbs>(value, fmt::format("each coordinate of {}", where));
            return plain < F::modulus() ? F::from_int(plain) : F{out_of_range<limbs>};
        }
    }

    std::string name_;
    std::string_view role_;
    Json root_;
};

}  // namespace

CurveId read_verifying_key_curve(const MappedFile& file) {
    const Document document(file, key_role);
    if (const std::optional<CurveId> curve = document.labelled_curve(document.root())) return *curve;
    return document.curve_of_point(document.root(), alpha_name(document.root()));
}

CurveId read_proofs_curve(const MappedFile& file) {
    const Document document(file, proof_role);
    const Json& root = document.root();
    const Json& first = root.kind == Json::Kind::array ? root.items.front() : root;
    if (const std::optional<CurveId> curve = document.labelled_curve(first)) return *curve;
    return document.curve_of_point(first, "pi_a");
}

template <class Curve>
VerifyingKey<Curve> read_verifying_key_json(const MappedFile& file) {
    using Fp = typename Curve::Fp;
    using Fp2 = typename Curve::Fp2;
    const Document document(file, key_role);
    const Json& object = document.root();
    document.check_labels(object, Curve::id);
    VerifyingKey<Curve> key{.alpha = document.member_point<Fp>(object, alpha_name(object)),
                            .beta = document.member_point<Fp2>(object, "vk_beta_2"),
                            .gamma = document.member_point<Fp2>(object, "vk_gamma_2"),
                            .delta = document.member_point<Fp2>(object, "vk_delta_2")};
    for (const Json& point : document.list(document.member(object, "IC"), "IC")) {
        key.ic.push_back(document.point<Fp>(point, fmt::format("IC[{}]", key.ic.size())));
    }
    if (key.ic.empty()) document.refuse("IC", "has no points");
    if (const Json* count = object.find("nPublic");
        count != nullptr && document.integer<1>(*count, "nPublic").limb[0] != key.ic.size() - 1) {
        document.refuse("IC", "must have one point more than nPublic");
    }
    return key;
}

template <class Curve>
std::vector<Proof<Curve>> read_proofs_json(const MappedFile& file) {
    const Document document(file, proof_role);
    const Json& root = document.root();
    std::vector<Proof<Curve>> proofs;
    for (const Json& object : root.kind == Json::Kind::array ? std::span(root.items) : std::span(&root, 1)) {
        document.check_labels(object, Curve::id);
        proofs.push_back({document.member_point<typename Curve::Fp>(object, "pi_a"),
                          document.member_point<typename Curve::Fp2>(object, "pi_b"),
                          document.member_point<typename Curve::Fp>(object, "pi_c")});
    }
    return proofs;
}

std::vector<std::vector<Scalar>> read_publics_json(const MappedFile& file) {
    const Document document(file, publics_role);
    const Json& root = document.root();
    if (root.kind == Json::Kind::null) return {{}};  // rapidsnark's spelling of no signals.
    const bool nested = !document.list(root, "its content").empty() && root.items.front().kind == Json::Kind::array;
    std::vector<std::vector<Scalar>> partitions;
    for (const Json& partition : nested ? std::span(root.items) : std::span(&root, 1)) {
        std::vector<Scalar>& signals = partitions.emplace_back();
        for (const Json& signal : document.list(partition, "each partition's entry")) {
            signals.push_back(document.integer<Scalar::limb_count>(signal, fmt::format("signal {}", signals.size())));
        }
    }
    return partitions;
}

template VerifyingKey<Bn254> read_verifying_key_json(const MappedFile&);
template VerifyingKey<Bls12381> read_verifying_key_json(const MappedFile&);
template std::vector<Proof<Bn254>> read_proofs_json(const MappedFile&);
template std::vector<Proof<Bls12381>> read_proofs_json(const MappedFile&);

}  // namespace millrace
