#pragma once

#include <algorithm>
#include <tuple>

#include "synth_worker/filecoin/circuits/gadgets.hpp"

namespace millrace::filecoin {

namespace sha256_constants {

/// The first 32 bits of the fractions of the square or cube roots of the first primes.
template <std::size_t count, unsigned degree>
constexpr std::array<std::uint32_t, count> root_fractions() {
    std::array<std::uint32_t, count> fractions{};
    for (std::uint32_t found = 0, number = 2; found < count; ++number) {
        bool is_prime = true;
        for (std::uint32_t divisor = 2; divisor < number; ++divisor) is_prime &= number % divisor != 0;
        if (!is_prime) continue;
        DoubleLimb root = 0;
        for (unsigned bit = 36; bit-- > 0;) {
            const DoubleLimb guess = root | DoubleLimb{1} << bit;
            if (guess * guess * (degree == 3 ? guess : 1) <= DoubleLimb{number} << 32 * degree) root = guess;
        }
        fractions[found++] = static_cast<std::uint32_t>(root);
    }
    return fractions;
}

inline constexpr auto initial_state = root_fractions<8, 2>();
inline constexpr auto round_keys = root_fractions<64, 3>();

}  // namespace sha256_constants

/// SHA-256's compression function. A sum costs variables only where its bits are needed, so the new a and e are left as
/// addends until the next round uses them, and the last ones take the old state as one more addend.
template <System S>
Words256<typename S::Word> sha256_compress(S& cs, const Words256<typename S::Word>& state,
                                           const std::array<typename S::Word, 16>& block) {
    using Word = typename S::Word;
    using Addends = typename S::Words::Addends;
    typename S::Words words(cs);
    const auto xor_of = [&](const Word& x, const Word& y, const Word& z) {
        return words.exclusive_or(words.exclusive_or(x, y), z);
    };

    std::array<Word, 64> w;
    std::copy(block.begin(), block.end(), w.begin());
    for (unsigned i = 16; i < 64; ++i) {
        const Word s0 = xor_of(w[i - 15].rotated(7), w[i - 15].rotated(18), w[i - 15].shifted(3));
        const Word s1 = xor_of(w[i - 2].rotated(17), w[i - 2].rotated(19), w[i - 2].shifted(10));
        w[i] = words.sum(Addends(w[i - 16]) + s0 + w[i - 7] + s1);
    }

    auto [a, b, c, d, e, f, g, h] = state;
    Addends next_a(a), next_e(e);
    for (unsigned i = 0; i < 64; ++i) {
        if (i > 0) e = words.sum(next_e);
        const Word s1 = xor_of(e.rotated(6), e.rotated(11), e.rotated(25));
        const Word choice = words.choose(e, f, g);
        if (i > 0) a = words.sum(next_a);
        const Word s0 = xor_of(a.rotated(2), a.rotated(13), a.rotated(22));
        const Word majority = words.majority(a, b, c);

        const Addends common = Addends(h) + s1 + choice + Word::constant(sha256_constants::round_keys[i]) + w[i];
        next_e = common + d;
        next_a = common + s0 + majority;
        std::tie(h, g, f) = std::tuple(g, f, e);
        std::tie(d, c, b) = std::tuple(c, b, a);
    }

    const std::array<Addends, 8> last{next_a, Addends(b), Addends(c), Addends(d),
                                      next_e, Addends(f), Addends(g), Addends(h)};
    Words256<Word> result;
    for (unsigned i = 0; i < 8; ++i) result[i] = words.sum(last[i] + state[i]);
    words.finish_sums();
    return result;
}

/// The SHA-256 of a message in pieces of 32 bytes, cut to 254 bits.
template <System S>
Num<S> sha256_to_num(S& cs, std::span<const Words256<typename S::Word>> pieces) {
    using Word = typename S::Word;
    // The padding is a one, then zeros, and then the length in 64 bits.
    const std::size_t message_words = 8 * pieces.size(), padded_words = (message_words / 16 + 1) * 16;
    const auto word_at = [&](std::size_t index) {
        if (index < message_words) return pieces[index / 8][index % 8];
        return Word::constant(index == message_words ? 1U << 31 : index + 1 == padded_words ? 32 * message_words : 0);
    };

    Words256<Word> state;
    for (unsigned i = 0; i < 8; ++i) state[i] = Word::constant(sha256_constants::initial_state[i]);
    for (std::size_t first = 0; first < padded_words; first += 16) {
        std::array<Word, 16> block;
        for (unsigned i = 0; i < 16; ++i) block[i] = word_at(first + i);
        state = sha256_compress(cs, state, block);
    }
    return typename S::Words(cs).pack(state);
}

}  // namespace millrace::filecoin
