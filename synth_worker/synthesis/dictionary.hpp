#pragma once

#include <cstdint>
#include <vector>

#include "common/algebra/bigint.hpp"

namespace millrace {

/// Numbers distinct values in the order in which they first come, with an open-addressed hash table.
class Dictionary {
public:
    std::uint32_t index_of(const Scalar& value) {
        for (std::size_t slot = home_of(value);; slot = (slot + 1) & (slots_.size() - 1)) {
            if (slots_[slot] == vacant) return insert(value, slot);
            if (values_[slots_[slot]] == value) return slots_[slot];
        }
    }

    [[nodiscard]] const std::vector<Scalar>& values() const { return values_; }

private:
    static constexpr std::uint32_t vacant = ~std::uint32_t{0};

    /// Values in Montgomery form are already well mixed; the product only guards against patterns in one limb.
    [[nodiscard]] std::size_t home_of(const Scalar& value) const {
        constexpr Limb golden_ratio = 0x9e3779b97f4a7c15;
        return (value.limb[0] + value.limb[1] + value.limb[2] + value.limb[3]) * golden_ratio >> (64 - log_slots_);
    }

    [[gnu::noinline]] std::uint32_t insert(const Scalar& value, std::size_t slot) {
        const auto index = static_cast<std::uint32_t>(values_.size());
        values_.push_back(value);
        slots_[slot] = index;
        // A table this sparse nearly always answers at the first probe, which the processor then predicts.
        if (values_.size() * 8 > slots_.size()) grow();
        return index;
    }

    void grow() {
        slots_.assign(std::size_t{1} << ++log_slots_, vacant);
        for (std::uint32_t index = 0; index < values_.size(); ++index) {
            std::size_t slot = home_of(values_[index]);
            while (slots_[slot] != vacant) slot = (slot + 1) & (slots_.size() - 1);
            slots_[slot] = index;
        }
    }

    unsigned log_slots_ = 12;
    std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(std::size_t{1} << log_slots_, vacant);
    std::vector<Scalar> values_;
};

}  // namespace millrace
