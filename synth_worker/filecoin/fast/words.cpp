#include "synth_worker/filecoin/fast/words.hpp"

namespace millrace::filecoin {

FastWord FastWord::of_bits(std::span<const FastSystem::Num> bits) {
    FastWord word;
    for (unsigned i = 0; i < 32; ++i) word.value |= bits[i].value.plain.limb[0] << i;
    return word;
}

void FastWords::close_gaps(std::uint32_t& kept, std::uint32_t& left, std::uint32_t& right) {
    while ((kept & (kept + 1)) != 0) {
        const std::uint32_t below = kept & ~(kept + 1);
        for (std::uint32_t* word : {&kept, &left, &right}) *word = (*word & below) | (*word >> 1 & ~below);
    }
}

FastWord FastWords::near_initial_state(std::uint32_t result, std::uint32_t left, std::uint32_t right, const FastWord& x,
                                       const FastWord& y) {
    if (y.is_constant()) return {result, x.constant_bits};
    MILLRACE_CHECK((x.constant_bits | y.constant_bits) == 0);
    add_rows(BitBytes(left & right), BitBytes(left), BitBytes(right), 32);
    return {result};
}

void FastWords::finish_sums() {
    if (std::exchange(used_bits_, 0) == 0) return;
    a_.add_wide({{shared_[0], shared_[1], shared_[2], shared_[3]}});
    b_.add_byte(1);
    shared_ = {};
}

Words256<FastWord> FastWords::unpack(const FastSystem::Num& num) {
    const auto little_endian = std::bit_cast<std::array<std::uint32_t, 8>>(num.value);
    Words256<FastWord> words;
    for (unsigned i = 0; i < 8; ++i) {
        add_bits(little_endian[i], i < 7 ? 32 : 31);
        words[i].value = __builtin_bswap32(little_endian[i]);
    }
    words.back().constant_bits = __builtin_bswap32(1U << 31);
    a_.add_byte(0);
    b_.add_byte(0);
    return words;
}

FastSystem::Num FastWords::pack(const Words256<FastWord>& words) {
    std::array<std::uint32_t, 8> little_endian{};
    for (unsigned i = 0; i < 8; ++i) little_endian[i] = __builtin_bswap32(words[i].value);
    const Element value = Element::from_digest(std::bit_cast<Bytes32>(little_endian));
    witness_.add_wide(value);
    a_.add_wide(value);
    b_.add_byte(1);
    return {value};
}

}  // namespace millrace::filecoin
