#include "common/formats/bellman/densities.hpp"

#include "common/base/unaligned_span.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {

/// "millden1", as little-endian text. The counts of inputs and of other wires follow, then the three bitmaps.
constexpr std::uint64_t densities_magic = 0x316e65646c6c696d;
constexpr std::size_t densities_header_words = 3;

/// The bits of a bitmap's last word that lie past its end.
std::uint64_t spare_bits(std::uint64_t bits) { return bits % 64 == 0 ? 0 : ~std::uint64_t{0} << bits % 64; }

struct Bitmap {
    UnalignedSpan<std::uint64_t> words;
    std::uint64_t bits;

    [[nodiscard]] bool is_canonical() const {
        return words.empty() || (words[words.size() - 1] & spare_bits(bits)) == 0;
    }

    [[nodiscard]] std::uint64_t ones() const {
        std::uint64_t count = 0;
        for (std::size_t i = 0; i < words.size(); ++i) count += std::popcount(words[i]);
        return count;
    }

    /// `wires` has a word to spare.
    void add_to(std::vector<std::uint64_t>& wires, std::uint64_t first_wire) const {
        const unsigned shift = first_wire % 64;
        for (std::size_t i = 0; i < words.size(); ++i) {
            wires[first_wire / 64 + i] |= words[i] << shift;
            if (shift != 0) wires[first_wire / 64 + i + 1] |= words[i] >> (64 - shift);
        }
    }
};

struct Bitmaps {
    Bitmap a_aux, b_input, b_aux;
};

Bitmaps checked_bitmaps(const MappedFile& file, const KeyHeader& key, std::string_view key_name) {
    const UnalignedSpan<std::uint64_t> words(file.bytes().data(), file.bytes().size() / sizeof(std::uint64_t));
    const auto require = [&](bool condition) {
        if (!condition) fail(Fault::input, "{} is not a sealed file of densities", file.name());
    };
    const auto expect = [&](std::uint64_t found, std::uint64_t wanted, std::string_view what) {
        if (found == wanted) return;
        fail(Fault::input, "{} does not match {}: it has {} {}, not {}. Were they built from the same circuit?",
             file.name(), key_name, found, what, wanted);
    };
    if (key.format != KeyFormat::params) fail(Fault::input, "{} is a .zkey, which takes no densities", key_name);
    require(is_frozen(file.descriptor()) && words.size() >= densities_header_words && words[0] == densities_magic);
    const std::uint64_t inputs = key.publics + 1, aux = key.wires - inputs;
    expect(words[1], inputs, "inputs");
    expect(words[2], aux, "auxiliary variables");
    require(file.bytes().size() ==
            (densities_header_words + bitmap_words(inputs) + 2 * bitmap_words(aux)) * sizeof(std::uint64_t));

    std::size_t next = densities_header_words;
    const auto take = [&](std::uint64_t bits) {
        const Bitmap bitmap{words.subspan(next, bitmap_words(bits)), bits};
        require(bitmap.is_canonical());
        next += bitmap.words.size();
        return bitmap;
    };
    const Bitmaps bitmaps{take(aux), take(inputs), take(aux)};
    expect(inputs + bitmaps.a_aux.ones(), key.a_points, "wires in A");
    expect(bitmaps.b_input.ones() + bitmaps.b_aux.ones(), key.b_points, "wires in B");
    return bitmaps;
}

}  // namespace

Descriptor write_densities(std::uint64_t inputs, std::uint64_t aux, std::span<const std::uint64_t> a_aux,
                           std::span<const std::uint64_t> b_input, std::span<const std::uint64_t> b_aux) {
    Descriptor file = create_memory_file("millrace-densities");
    const auto append = [&](std::span<const std::uint64_t> words) {
        if (!write_fully(file.get(), std::as_bytes(words))) {
            fail_with_errno(Fault::memory, "find memory for", "the circuit's densities");
        }
    };
    const auto append_bitmap = [&](std::span<const std::uint64_t> words, std::uint64_t bits, std::string_view name) {
        if (words.size() < bitmap_words(bits)) {
            fail(Fault::input, "the density {} has {} words, too few for {} bits", name, words.size(), bits);
        }
        append(words.first(bits / 64));
        if (bits % 64 == 0) return;
        const std::uint64_t last = words[bits / 64] & ~spare_bits(bits);
        append({&last, 1});
    };
    const std::uint64_t header[densities_header_words] = {densities_magic, inputs, aux};
    append(header);
    append_bitmap(a_aux, aux, "a_aux");
    append_bitmap(b_input, inputs, "b_input");
    append_bitmap(b_aux, aux, "b_aux");
    freeze_memory_file(file);
    return file;
}

void check_densities(const MappedFile& file, const KeyHeader& key, std::string_view key_name) {
    checked_bitmaps(file, key, key_name);
}

Densities read_densities(const MappedFile& file, const KeyHeader& key, std::string_view key_name) {
    const Bitmaps bitmaps = checked_bitmaps(file, key, key_name);
    const std::uint64_t inputs = key.publics + 1;
    std::vector<std::uint64_t> a(bitmap_words(key.wires) + 1), b(a.size());
    for (std::uint64_t wire = 0; wire < inputs; ++wire) a[wire / 64] |= std::uint64_t{1} << wire % 64;
    bitmaps.a_aux.add_to(a, inputs);
    bitmaps.b_input.add_to(b, 0);
    bitmaps.b_aux.add_to(b, inputs);
    return {WireSet(std::move(a)), WireSet(std::move(b))};
}

}  // namespace millrace
