#include "common/algebra/pairing.hpp"
#include "common/formats/integer_text.hpp"
#include "common/formats/json.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"

namespace millrace {
namespace {

Json string_of(std::string text) { return {.kind = Json::Kind::string, .text = std::move(text)}; }
Json array_of(std::vector<Json> items) { return {.kind = Json::Kind::array, .items = std::move(items)}; }

void add_member(Json& object, std::string key, Json value) {
    object.keys.push_back(std::move(key));
    object.items.push_back(std::move(value));
}

template <class Prime>
Json json_of(const Field<Prime>& value) {
    return string_of(to_decimal(value.to_int()));
}

template <class Fp>
Json json_of(const QuadraticField<Fp>& value) {
    return array_of({json_of(value.c0), json_of(value.c1)});
}

template <class Fp2>
Json json_of(const Fp6<Fp2>& value) {
    return array_of({json_of(value.c0), json_of(value.c1), json_of(value.c2)});
}

template <class F>
Json json_of(const Affine<F>& point) {
    if (point.is_infinity()) return array_of({json_of(F::zero()), json_of(F::one()), json_of(F::zero())});
    return array_of({json_of(point.x), json_of(point.y), json_of(F::one())});
}

void add_protocol_and_curve(Json& object, CurveId curve) {
    add_member(object, "protocol", string_of("groth16"));
    add_member(object, "curve", string_of(curve == CurveId::bn254 ? "bn128" : "bls12381"));
}

/// The layout of JavaScript's `JSON.stringify(value, null, 1)`.
template <class PrintItem>
void print_list(std::string_view brackets, std::size_t count, std::size_t depth, std::string& text,
                const PrintItem& print_item) {
    text += brackets.front();
    for (std::size_t i = 0; i < count; ++i) {
        text.append(i == 0 ? "\n" : ",\n").append(depth + 1, ' ');
        print_item(i);
    }
    if (count > 0) text.append("\n").append(depth, ' ');
    text += brackets.back();
}

/// Strings here are digits and fixed names, with nothing to escape.
void print(const Json& value, std::size_t depth, std::string& text) {
    const bool is_object = value.kind == Json::Kind::object;
    if (!is_object && value.kind != Json::Kind::array) {
        text += value.kind == Json::Kind::string ? '"' + value.text + '"' : value.text;
        return;
    }
    print_list(is_object ? "{}" : "[]", value.items.size(), depth, text, [&](std::size_t i) {
        if (is_object) text.append("\"").append(value.keys[i]).append("\": ");
        print(value.items[i], depth + 1, text);
    });
}

std::string text_of(const Json& value) {
    std::string text;
    print(value, 0, text);
    return text + '\n';
}

std::string text_of_partitions(const Json& partitions) {
    return text_of(partitions.items.size() == 1 ? partitions.items.front() : partitions);
}

}  // namespace

std::string proofs_to_json(std::span<const ProofBytes> proofs) {
    Json partitions = array_of({});
    for (const ProofBytes& bytes : proofs) {
        Json object{.kind = Json::Kind::object};
        with_curve(bytes.curve, [&]<class Curve>(Curve) {
            const Proof<Curve> proof = bytes.as<Curve>();
            add_member(object, "pi_a", json_of(proof.a));
            add_member(object, "pi_b", json_of(proof.b));
            add_member(object, "pi_c", json_of(proof.c));
        });
        add_protocol_and_curve(object, bytes.curve);
        partitions.items.push_back(std::move(object));
    }
    return text_of_partitions(partitions);
}

std::string publics_to_json(std::span<const std::vector<Scalar>> publics) {
    // Prints directly, since a JSON tree would take up to twenty times the memory of the text.
    std::string text;
    const auto print_signals = [&](const std::vector<Scalar>& signals, std::size_t depth) {
        print_list("[]", signals.size(), depth, text,
                   [&](std::size_t i) { print(string_of(to_decimal(signals[i])), depth + 1, text); });
    };
    if (publics.size() == 1) {
        print_signals(publics.front(), 0);
    } else {
        print_list("[]", publics.size(), 0, text, [&](std::size_t i) { print_signals(publics[i], 1); });
    }
    text += '\n';
    return text;
}

template <class Curve>
std::string verifying_key_to_json(const VerifyingKey<Curve>& key) {
    Json object{.kind = Json::Kind::object};
    add_protocol_and_curve(object, Curve::id);
    add_member(object, "nPublic", {.kind = Json::Kind::number, .text = std::to_string(key.ic.size() - 1)});
    add_member(object, "vk_alpha_1", json_of(key.alpha));
    add_member(object, "vk_beta_2", json_of(key.beta));
    add_member(object, "vk_gamma_2", json_of(key.gamma));
    add_member(object, "vk_delta_2", json_of(key.delta));
    const auto beta_lines = Pairing<Curve>::prepare(key.beta);
    const typename Pairing<Curve>::Term term{key.alpha, &beta_lines};
    const auto alpha_beta = Pairing<Curve>::final_exponentiation(Pairing<Curve>::miller_loop({&term, 1}));
    add_member(object, "vk_alphabeta_12", array_of({json_of(alpha_beta.c0), json_of(alpha_beta.c1)}));
    Json ic = array_of({});
    for (const G1Affine<Curve>& point : key.ic) ic.items.push_back(json_of(point));
    add_member(object, "IC", std::move(ic));
    return text_of(object);
}

template std::string verifying_key_to_json(const VerifyingKey<Bn254>&);
template std::string verifying_key_to_json(const VerifyingKey<Bls12381>&);

}  // namespace millrace
