#include "client/rapidsnark/file_counts.hpp"

#include <unistd.h>

#include <cstring>
#include <functional>

namespace millrace::rapidsnark {
namespace {

using Word = std::optional<std::uint32_t>;
/// The four bytes at an offset.
using WordSource = std::function<Word(std::uint64_t)>;

WordSource words_of(std::string_view bytes) {
    return [bytes](std::uint64_t offset) -> Word {
        std::uint32_t word = 0;
        if (bytes.size() < sizeof(word) || offset > bytes.size() - sizeof(word)) return std::nullopt;
        std::memcpy(&word, bytes.data() + offset, sizeof(word));
        return word;
    };
}

/// The word that lies `skipped` words past the primes with which a section begins, each a length and its bytes.
Word word_after_primes(const WordSource& word_at, std::string_view magic, std::uint32_t section, unsigned primes,
                       unsigned skipped) {
    if (word_at(0) != words_of(magic)(0)) return std::nullopt;
    constexpr std::uint64_t header_bytes = 12, max_file_bytes = std::uint64_t{1} << 62;
    std::uint64_t offset = header_bytes;
    for (std::uint32_t left = word_at(8).value_or(0); left > 0; --left) {
        const Word id = word_at(offset), low = word_at(offset + 4), high = word_at(offset + 8);
        if (!id || !low || !high) break;
        offset += header_bytes;
        if (*id == section) {
            for (; primes > 0; --primes) offset += std::uint64_t{4} + word_at(offset).value_or(0);
            return word_at(offset + 4 * skipped);
        }
        const std::uint64_t size = std::uint64_t{*high} << 32 | *low;
        if (size > max_file_bytes) break;
        offset += size;
    }
    return std::nullopt;
}

Word publics_in(const WordSource& word_at) { return word_after_primes(word_at, "zkey", 2, 2, 1); }

}  // namespace

Word count_key_publics(std::string_view zkey) { return publics_in(words_of(zkey)); }

Word count_key_publics(const Descriptor& zkey) {
    return publics_in([&](std::uint64_t offset) {
        std::uint32_t word = 0;
        return ::pread(zkey.get(), &word, sizeof(word), static_cast<off_t>(offset)) == sizeof(word) ? Word(word)
                                                                                                    : Word();
    });
}

Word count_witness_values(std::string_view wtns) { return word_after_primes(words_of(wtns), "wtns", 1, 1, 0); }

}  // namespace millrace::rapidsnark
