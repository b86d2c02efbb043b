#pragma once

#include <array>

#include "common/base/error.hpp"
#include "common/formats/json.hpp"
#include "common/formats/point_compression.hpp"

namespace millrace {

template <class F>
struct StoredPoint {
    std::array<std::byte, sizeof(F)> bytes;
    /// Such as "line 7".
    std::string place;
};

/// The compressed points of Ethereum's setup, from c-kzg's text or the consensus clients' JSON. Reading it checks the
/// counts and the digits, and does no arithmetic. Faults are `Fault::input`, and give the place.
class SetupText {
public:
    explicit SetupText(const MappedFile& file);

    [[noreturn]] void fail_at(std::string_view place, std::string_view problem) const;
    /// For the Lagrange points together.
    [[noreturn]] void fail_for_all(std::string_view problem) const;

    template <class F>
    [[nodiscard]] Affine<F> decompress(const StoredPoint<F>& stored) const {
        Affine<F> point{};
        const char* defect = encoding::decompress_point(stored.bytes.data(), point);
        if (defect != nullptr) fail_at(stored.place, fmt::format("has a point that {}", defect));
        return point;
    }

    /// Early editions have no monomials.
    std::vector<StoredPoint<encoding::Fp>> lagrange, monomials;
    std::vector<StoredPoint<encoding::Fp2>> g2_powers;

private:
    void read_lines(const MappedFile& file);
    void read_object(const Json& object);
    template <class F>
    void add(std::vector<StoredPoint<F>>& points, std::string_view digits, std::string place,
             std::string_view which) const;

    std::string name_, lagrange_places_;
};

}  // namespace millrace
