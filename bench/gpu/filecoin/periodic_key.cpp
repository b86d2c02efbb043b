#include "bench/gpu/filecoin/periodic_key.hpp"

#include "cli/setup/fixed_base.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/base/units.hpp"
#include "common/formats/point_encoding.hpp"
#include "common/os/host_memory.hpp"
#include "common/os/shared_memory.hpp"
#include "synth_worker/filecoin/fast/synthesiser.hpp"
#include "synth_worker/filecoin/plain/description.hpp"

namespace millrace::bench {
namespace {

using Logarithms = std::vector<PeriodicKey::Fr>;

/// Reading densities takes these two counts, which otherwise come from a key. It fails if they are wrong.
void count_points(const MappedFile& densities, KeyHeader& sizes) {
    constexpr std::size_t header_words = 3;
    const UnalignedSpan<std::uint64_t> words(densities.bytes().data(), densities.bytes().size() / 8);
    const std::size_t first_of_b = header_words + bitmap_words(sizes.wires - sizes.publics - 1);
    sizes.a_points = sizes.publics + 1;
    for (std::size_t i = header_words; i < words.size(); ++i)
        (i < first_of_b ? sizes.a_points : sizes.b_points) += std::popcount(words[i]);
}

/// An element whose order is the period.
PeriodicKey::Fr periodic_tau() {
    Scalar exponent = PeriodicKey::Fr::modulus() - Scalar{1};
    unsigned __int128 rest = 0;
    for (std::size_t i = Scalar::limb_count; i-- > 0;) {
        rest = rest << 64 | exponent.limb[i];
        exponent.limb[i] = static_cast<Limb>(rest / PeriodicKey::period);
        rest %= PeriodicKey::period;
    }
    MILLRACE_CHECK(rest == 0);
    return power(PeriodicKey::Fr::from_u64(7), exponent);
}

template <class F>
std::vector<std::byte> encoded_multiples(const Affine<F>& generator, const Logarithms& logarithms) {
    std::vector<Scalar> scalars;
    scalars.reserve(logarithms.size());
    for (const auto& logarithm : logarithms) scalars.push_back(logarithm.to_int());
    std::vector<std::byte> bytes(scalars.size() * sizeof(Affine<F>));
    std::byte* next = bytes.data();
    for (const Affine<F>& point : FixedBase<F>(generator, scalars.size()).multiples(scalars)) {
        encoding::write_coordinate(point.x, next);
        encoding::write_coordinate(point.y, next + sizeof(F));
        next += sizeof(point);
    }
    return bytes;
}

/// Appends to a memory file of a known size. The threads fault its pages in together.
class ParamsAppender {
public:
    explicit ParamsAppender(std::uint64_t size_bytes)
        : memory_(SharedMemory::create("millrace-periodic-key", size_bytes), SharedMemory::Access::read_write),
          rest_(memory_.writable_bytes()) {}

    void append(std::span<const std::byte> bytes) { std::ranges::copy(bytes, take(bytes.size()).begin()); }

    /// `count` points, from point `start` of a cycle of `period`.
    void append_array(std::vector<std::byte> cycle, std::size_t period, std::size_t start, std::uint64_t count) {
        const std::uint32_t big_endian = __builtin_bswap32(count);
        append(std::as_bytes(std::span(&big_endian, 1)));
        const std::size_t point_bytes = cycle.size() / period;
        std::rotate(cycle.begin(), cycle.begin() + static_cast<std::ptrdiff_t>(start * point_bytes), cycle.end());
        const std::span array = take(count * point_bytes);
        parallel_ranges(array.size(), cycle.size(), [&](std::size_t begin, std::size_t end) {
            std::memcpy(&array[begin], cycle.data(), end - begin);
        });
    }

    [[nodiscard]] Descriptor finish() const {
        MILLRACE_CHECK(rest_.empty());
        return memory_.descriptor().duplicate();
    }

private:
    std::span<std::byte> take(std::size_t bytes) {
        MILLRACE_CHECK(bytes <= rest_.size());
        return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
    }

    SharedMemory memory_;
    std::span<std::byte> rest_;
};

}  // namespace

PeriodicKey::PeriodicKey(const filecoin::Shape& circuit) : shape(circuit), powers{Fr::one()} {
    const PartitionShape vectors = filecoin::Synthesiser(shape).vectors();
    rows = vectors.rows;
    sizes = {.curve = CurveId::bls12_381,
             .format = KeyFormat::params,
             .wires = vectors.wires,
             .publics = shape.inputs() - 1,
             .domain_size = std::bit_ceil(rows)};
    const MappedFile file(filecoin::densities_of(shape), shape.id());
    count_points(file, sizes);
    densities = read_densities(file, sizes, "the periodic key");

    // Three points of the header are in each group, and each of the six arrays has a count.
    const std::uint64_t g1_points = 3 + sizes.wires + sizes.domain_size - 1 + sizes.a_points + sizes.b_points;
    sizes.file_bytes = g1_points * sizeof(G1Affine<Bls12381>) + (3 + sizes.b_points) * sizeof(G2Affine<Bls12381>) +
                       6 * sizeof(std::uint32_t);
    if (sizes.file_bytes > available_memory_bytes()) {
        fail(Fault::memory, "a key for {} takes {} of memory, and {} is available", shape.id(),
             format_bytes(sizes.file_bytes), format_bytes(available_memory_bytes()));
    }
    for (const Fr tau = periodic_tau(); powers.size() < period;) powers.push_back(powers.back() * tau);
}

Descriptor PeriodicKey::write(const std::vector<Fr>& ic) const {
    ParamsAppender file(sizes.file_bytes);
    file.append(encoded_multiples(Bls12381::g1, {alpha, beta}));
    file.append(encoded_multiples(Bls12381::g2, {beta, gamma}));
    file.append(encoded_multiples(Bls12381::g1, {delta}));
    file.append(encoded_multiples(Bls12381::g2, {delta}));
    file.append_array(encoded_multiples(Bls12381::g1, ic), ic.size(), 0, ic.size());
    const std::vector<std::byte> g1 = encoded_multiples(Bls12381::g1, powers);
    file.append_array(g1, period, h_start, sizes.domain_size - 1);
    file.append_array(g1, period, l_start, sizes.wires - ic.size());
    file.append_array(g1, period, a_start, sizes.a_points);
    file.append_array(g1, period, b_start, sizes.b_points);
    file.append_array(encoded_multiples(Bls12381::g2, powers), period, b_start, sizes.b_points);
    return file.finish();
}

}  // namespace millrace::bench
