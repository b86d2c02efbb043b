#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace millrace {

constexpr std::uint64_t bitmap_words(std::uint64_t bits) { return bits / 64 + (bits % 64 != 0 ? 1 : 0); }

/// The wires that have a point in one of a key's arrays. Their points lie in the order of the wires.
class WireSet {
public:
    /// Every wire.
    WireSet() = default;

    /// Wire i is bit i % 64 of word i / 64.
    explicit WireSet(std::vector<std::uint64_t> words) : words_(std::move(words)) {
        words_.push_back(0);  // Lets `points_before` take the count of wires.
        points_before_word_.reserve(words_.size());
        std::uint64_t points = 0;
        for (const std::uint64_t word : words_) {
            points_before_word_.push_back(points);
            points += std::popcount(word);
        }
    }

    [[nodiscard]] bool has_every_wire() const { return words_.empty(); }

    /// `wire` may be the count of wires.
    [[nodiscard]] std::uint64_t points_before(std::uint64_t wire) const {
        if (has_every_wire()) return wire;
        return points_before_word_[wire / 64] +
               std::popcount(words_[wire / 64] & ((std::uint64_t{1} << wire % 64) - 1));
    }

    /// The wire of each point, for a set that does not have every wire.
    [[nodiscard]] std::vector<std::uint32_t> list() const {
        std::vector<std::uint32_t> wires;
        wires.reserve(points_before_word_.back());
        for (std::size_t index = 0; index < words_.size(); ++index) {
            for (std::uint64_t rest = words_[index]; rest != 0; rest &= rest - 1) {
                wires.push_back(static_cast<std::uint32_t>(64 * index + std::countr_zero(rest)));
            }
        }
        return wires;
    }

private:
    std::vector<std::uint64_t> words_, points_before_word_;
};

}  // namespace millrace
