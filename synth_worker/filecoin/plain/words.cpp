#include "synth_worker/filecoin/plain/words.hpp"

#include <algorithm>

#include "synth_worker/filecoin/circuits/shared_sums.hpp"

namespace millrace::filecoin {
namespace {

template <class BitAt>
PlainWord word_of(const BitAt& bit_at) {
    PlainWord word;
    for (unsigned i = 0; i < 32; ++i) word.bits[i] = bit_at(i);
    return word;
}

/// Bit `index` of a little-endian number whose bytes are read as big-endian words.
template <class AnyWords>
auto& bit_of_number(AnyWords& words, unsigned index) {
    return words[index / 32].bits[index % 32 ^ 24];
}

}  // namespace

PlainWord PlainWord::constant(std::uint32_t value) {
    return word_of([&](unsigned i) { return Bit::constant((value >> i & 1) != 0); });
}

PlainWord PlainWord::of_bits(std::span<const PlainSystem::Num> bits) {
    return word_of([&](unsigned i) { return Bit::of(bits[i]); });
}

PlainWord PlainWord::rotated(unsigned count) const {
    return word_of([&](unsigned i) { return bits[(i + count) % 32]; });
}

PlainWord PlainWord::shifted(unsigned count) const {
    return word_of([&](unsigned i) { return i + count < 32 ? bits[i + count] : Bit::constant(false); });
}

PlainWord PlainWords::exclusive_or(const PlainWord& a, const PlainWord& b) {
    return word_of([&](unsigned i) { return bit_xor(cs_, a.bits[i], b.bits[i]); });
}

PlainWord PlainWords::choose(const PlainWord& a, const PlainWord& b, const PlainWord& c) {
    return word_of([&](unsigned i) { return bit_choose(cs_, a.bits[i], b.bits[i], c.bits[i]); });
}

PlainWord PlainWords::majority(const PlainWord& a, const PlainWord& b, const PlainWord& c) {
    return word_of([&](unsigned i) { return bit_majority(cs_, a.bits[i], b.bits[i], c.bits[i]); });
}

PlainWord PlainWords::sum(const Addends& addends) {
    std::uint64_t total = 0;
    bool is_constant = true;
    for (const PlainWord& word : addends.words) {
        for (unsigned i = 0; i < 32; ++i) {
            total += std::uint64_t{word.bits[i].value} << i;
            is_constant &= word.bits[i].is_constant();
        }
    }
    if (is_constant) return PlainWord::constant(total);

    std::vector<Bit> result(shared_sums::result_bits(addends.words.size()));
    for (unsigned i = 0; i < result.size(); ++i) result[i] = allocate_bit(cs_, (total >> i & 1) != 0);
    if (!shared_sums::fits(used_bits_, result.size())) finish_sums();
    for (const PlainWord& word : addends.words) {
        for (unsigned i = 0; i < 32; ++i) word.bits[i].add_to(addends_, Element::power_of_two(used_bits_ + i));
    }
    for (const Bit& bit : result) bit.add_to(results_, Element::power_of_two(used_bits_++));
    return word_of([&](unsigned i) { return result[i]; });
}

void PlainWords::finish_sums() {
    if (std::exchange(used_bits_, 0) == 0) return;
    cs_.enforce(addends_, PlainSystem::one(), results_);
    addends_.terms.clear();
    results_.terms.clear();
}

Words256<PlainWord> PlainWords::unpack(const PlainSystem::Num& num) {
    Words256<PlainWord> words;
    PlainSystem::Sum sum;
    for (unsigned i = 0; i < Fr::bits; ++i) {
        bit_of_number(words, i) = allocate_bit(cs_, num.value.plain.bit(i));
        bit_of_number(words, i).add_to(sum, Element::power_of_two(i));
    }
    bit_of_number(words, Fr::bits) = Bit::constant(false);
    cs_.enforce({}, {}, sum - num);
    return words;
}

PlainSystem::Num PlainWords::pack(const Words256<PlainWord>& words) {
    Element value{};
    PlainSystem::Sum sum;
    for (unsigned i = 0; i < Fr::bits - 1; ++i) {
        value.plain.limb[i / 64] |= Limb{bit_of_number(words, i).value} << i % 64;
        bit_of_number(words, i).add_to(sum, Element::power_of_two(i));
    }
    const PlainSystem::Num num = cs_.allocate(value);
    cs_.enforce(sum, PlainSystem::one(), num);
    return num;
}

}  // namespace millrace::filecoin
