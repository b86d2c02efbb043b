#include "common/segment/kzg_request.hpp"

#include "common/base/error.hpp"
#include "common/formats/hex_digits.hpp"
#include "common/formats/integer_text.hpp"
#include "common/formats/primes.hpp"

namespace millrace {

void check_request(const KzgRequest& request, const KzgShape& setup, std::string_view setup_name) {
    if (!request.parts.any()) return;
    if (!request.parts.is_valid())
        fail(Fault::input,
             "ask for an opening or for cell proofs. Cells and a blob's proof come only with cell proofs");
    if (request.checking == Checking::waived)
        fail(Fault::input, "proofs are always checked. Only commitments alone can go without");
    if (request.parts.has(KzgParts::opening)) {
        if (!(request.point < scalar_modulus(setup.curve)))
            fail(Fault::input, "the point to open at is past the modulus of {}", curve_name(setup.curve));
        if (setup.g2_points < 2)
            fail(Fault::input,
                 "{} gives no openings: it lacks tau in G2, with which they are checked, or that point is damaged",
                 setup_name);
        return;
    }
    if (!setup.takes_blobs)
        fail(Fault::input, "{} gives no cell proofs: it lacks the Lagrange points of Ethereum's setup", setup_name);
    if (!setup.has_monomials)
        fail(Fault::input,
             "{} gives no cell proofs: it lacks the monomial points of G1. Fetch an edition that has them", setup_name);
    if (setup.g2_points <= scalars_per_cell)
        fail(Fault::input, "{} gives no cell proofs: they need {} points of G2, and it has {}", setup_name,
             scalars_per_cell + 1, setup.g2_points);
}

Scalar parse_opening_point(std::string_view text, std::string_view name) {
    const bool is_decimal = !text.empty() && text.find_first_not_of("0123456789") == text.npos;
    const bool is_hex = hex::has_prefix(text) && text.size() == 2 + 2 * sizeof(Scalar);
    // 64 digits without their 0x could be meant either way.
    const auto point = is_hex || (is_decimal && text.size() != 2 * sizeof(Scalar))
                           ? parse_integer<Scalar::limb_count>(text)
                           : std::nullopt;
    if (!point) fail(Fault::input, "{} must be 0x and 64 hex digits, or a decimal number of any other length", name);
    return *point;
}

}  // namespace millrace
