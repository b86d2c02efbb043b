#include "common/formats/bellman/params.hpp"

#include <sys/resource.h>

#include <csignal>
#include <numeric>

#include "common/algebra/batch.hpp"
#include "common/formats/bellman/compressed_proof.hpp"
#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/point_encoding.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

using G1Point = G1Affine<Bls12381>;
using Words64 = std::vector<std::uint64_t>;

std::string bellman_file(const std::string& relative) { return read_file(data_path("bellman") / relative); }

std::function<void()> decoding(const std::string& key) {
    return [=] { decode_params(file_with(key), create_memory_file("test")); };
}

TEST(Params, HasTheSizesThatBellpersonReports) {
    const MappedFile file(data_path("bellman/sparse/circuit.params"));
    const KeyHeader known{.curve = CurveId::bls12_381,
                          .format = KeyFormat::params,
                          .wires = 137,
                          .publics = 6,
                          .domain_size = 64,
                          .a_points = 47,
                          .b_points = 53,
                          .point_bytes = 39'864 - 1'540 - 5 * 4,
                          .file_bytes = 39'864};
    EXPECT_EQ(read_key_header(file), known);
    EXPECT_EQ(read_vk(file).ic, read_vk(MappedFile(data_path("bellman/sparse/circuit.vk"))).ic);
    EXPECT_EQ(read_key_header(file_with(content_of(file) + "a ceremony's record")).b_points, 53);
}

TEST(Params, IsRefusedWhereverItIsCutShort) {
    const std::string key = bellman_file("cubic/circuit.params");
    const std::size_t vk_bytes = bellman_file("cubic/circuit.vk").size();
    for (std::size_t size = sizeof(G1Point); size < key.size(); ++size) {
        ASSERT_TRUE(fails_with(Fault::input, size == vk_bytes ? "is a verifying key (.vk)" : "truncated", [&] {
            read_key_header(file_with(key.substr(0, size)));
        })) << size;
    }
}

TEST(Params, IsNamedWhenGivenInAnotherFilesPlace) {
    EXPECT_TRUE(fails_with(Fault::input, "(.params or .vk), not a circuit",
                           [] { read_r1cs_header(file_with(bellman_file("cubic/circuit.params"))); }));
}

TEST(Params, NamesTheFirstBadPointOfEachArray) {
    const std::string key = bellman_file("mimc/circuit.params");
    const ParamsLayout layout = read_params_layout(file_with(key));
    for (const ParamsArray& array : {layout.ic, layout.h, layout.l, layout.a, layout.b1, layout.b2}) {
        const std::size_t point_bytes = sizeof(G1Point) * (array.name == "B2" ? 2 : 1);
        const std::size_t index = array.count / 2 - 1, offset = array.offset + index * point_bytes;
        const std::string place = fmt::format("point {} of its {} array is ", index, array.name);
        std::string damaged = key;
        for (const std::size_t later : {0, 1}) damaged[offset + later * point_bytes + 60] ^= 1;
        EXPECT_TRUE(fails_with(Fault::input, place + "off the curve", decoding(damaged)));
        damaged.replace(offset, point_bytes, '\x40' + std::string(point_bytes - 1, '\0'));
        EXPECT_TRUE(fails_with(Fault::input, place + "at infinity", [&] { check_params_points(file_with(damaged)); }));
    }
    EXPECT_TRUE(fails_with(Fault::input, "alpha1 in its header", decoding(patched(key, 0, std::uint32_t{0}))));
}

TEST(Params, HasNoByteThatCanChangeUnnoticed) {
    const std::string key = bellman_file("cubic/circuit.params");
    Random random(1);
    for (std::size_t offset = 0; offset < key.size(); ++offset) {
        std::string damaged = key;
        damaged[offset] = static_cast<char>(damaged[offset] ^ 1 << random() % 8);
        ASSERT_TRUE(fails_with(Fault::input, "the-file", [&] { check_params_points(file_with(damaged)); })) << offset;
    }
}

/// The cubic circuit's key, but with these points as H.
std::string params_with_h(std::span<const G1Point> points) {
    std::string key = bellman_file("cubic/circuit.params");
    const ParamsArray h = read_params_layout(file_with(key)).h;
    std::string bytes(points.size_bytes(), '\0');
    for (std::size_t i = 0; i < points.size(); ++i) {
        auto* stored = reinterpret_cast<std::byte*>(&bytes[i * sizeof(G1Point)]);
        encoding::write_coordinate(points[i].x, stored);
        encoding::write_coordinate(points[i].y, stored + sizeof(G1Point) / 2);
    }
    return key.replace(h.offset - 4, 4 + h.count * sizeof(G1Point), bytes_of(__builtin_bswap32(points.size())) + bytes);
}

TEST(DecodedKey, HoldsHInBitReversedOrderAtEverySize) {
    constexpr unsigned max_bits = 15;
    std::vector<G1<Bls12381>> multiples(1 << max_bits, G1<Bls12381>::from_affine(Bls12381::g1));
    for (std::size_t i = 1; i < multiples.size(); ++i) multiples[i] = multiples[i - 1] + Bls12381::g1;
    std::vector<G1Point> points(multiples.size());
    batch_to_affine<Bls12381::Fp>(multiples, points);
    const MappedFile densities(write_densities(2, 3, Words64{7}, Words64{1}, Words64{1}), "the circuit");

    for (unsigned bits = 1; bits <= max_bits; ++bits) {
        const std::size_t size = std::size_t{1} << bits;
        const MappedFile key = file_with(params_with_h(std::span(points).first(size - 1)));
        Descriptor out = create_memory_file("test");
        std::vector<unsigned> percents;
        decode_params(key, out, [&](unsigned percent) { percents.push_back(percent); });
        EXPECT_EQ(std::adjacent_find(percents.begin(), percents.end(), std::greater_equal()), percents.end());
        EXPECT_EQ(percents.back(), 100);

        const MappedFile decoded(std::move(out), "the key");
        EXPECT_EQ(decoded.bytes().size(), decoded_key_bytes(read_key_header(key)));
        const UnalignedSpan<G1Point> h = read_decoded_key(decoded, densities).h;
        for (std::size_t place = 0; place < size; ++place) {
            std::size_t index = 0;
            for (unsigned bit = 0; bit < bits; ++bit) index = index << 1 | (place >> bit & 1);
            ASSERT_TRUE(h[place] == (index == size - 1 ? G1Point::infinity() : points[index])) << bits << ' ' << place;
        }
    }
}

TEST(DecodedKey, IsNeverReadAfterADecodingThatFailed) {
    std::string key = bellman_file("cubic/circuit.params");
    key.back() ^= 1;
    Descriptor out = create_memory_file("test");
    EXPECT_THROW(decode_params(file_with(key), out), Error);
    const MappedFile decoded(std::move(out), "the key");
    const MappedFile densities(write_densities(2, 3, Words64{7}, Words64{1}, Words64{1}), "the circuit");
    EXPECT_TRUE(fails_with(Fault::input, "incomplete", [&] { read_decoded_key(decoded, densities); }));
}

TEST(DecodedKey, SaysHowMuchRoomItLacks) {
    const MappedFile key(data_path("bellman/mimc/circuit.params"));
    rlimit usual{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const rlimit small{100'000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    const auto refused =
        fails_with(Fault::memory, "which takes 3", [&] { decode_params(key, create_memory_file("test")); });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_TRUE(refused);
}

TEST(Densities, PlaceEveryPointAtItsWireWhateverTheAlignment) {
    Random random(2);
    for (const std::uint64_t inputs : {1, 63, 64, 65, 130}) {
        for (const std::uint64_t aux : {0, 1, 63, 64, 200}) {
            Words64 a_aux(4), b_input(4), b_aux(4);
            for (Words64* words : {&a_aux, &b_input, &b_aux})
                std::generate(words->begin(), words->end(), std::ref(random));
            std::vector<std::uint32_t> in_a, in_b;
            const auto has = [](const Words64& words, std::uint64_t bit) {
                return (words[bit / 64] >> bit % 64 & 1) != 0;
            };
            for (std::uint32_t wire = 0; wire < inputs + aux; ++wire) {
                if (wire < inputs || has(a_aux, wire - inputs)) in_a.push_back(wire);
                if (wire < inputs ? has(b_input, wire) : has(b_aux, wire - inputs)) in_b.push_back(wire);
            }
            const KeyHeader key{.format = KeyFormat::params,
                                .wires = inputs + aux,
                                .publics = inputs - 1,
                                .a_points = in_a.size(),
                                .b_points = in_b.size()};
            const Densities read =
                read_densities(MappedFile(write_densities(inputs, aux, a_aux, b_input, b_aux), "it"), key, "the key");
            EXPECT_EQ(read.a.list(), in_a);
            EXPECT_EQ(read.b.list(), in_b);
            for (std::size_t point = 0; point < in_b.size(); ++point)
                EXPECT_EQ(read.b.points_before(in_b[point]), point);
            EXPECT_EQ(read.a.points_before(key.wires), in_a.size());
        }
    }
}

TEST(Densities, AreRefusedUnlessTheyFitTheKey) {
    const KeyHeader key = read_key_header(MappedFile(data_path("bellman/cubic/circuit.params")));
    const auto written = [](std::uint64_t inputs, std::uint64_t aux, std::uint64_t a_aux, std::uint64_t b_aux) {
        return content_of(MappedFile(write_densities(inputs, aux, Words64{a_aux}, Words64{1}, Words64{b_aux}), "it"));
    };
    const auto checking = [&](const std::string& bytes) {
        return [&key, bytes] { check_densities(file_with(bytes), key, "the key"); };
    };
    const std::string good = written(2, 3, 7, 1);
    EXPECT_NO_THROW(checking(good)());
    EXPECT_EQ(written(2, 3, 0xff, 0xf1), good);
    EXPECT_TRUE(fails_with(Fault::input, "3 inputs, not 2", checking(written(3, 3, 7, 1))));
    EXPECT_TRUE(fails_with(Fault::input, "4 auxiliary variables, not 3", checking(written(2, 4, 7, 1))));
    EXPECT_TRUE(fails_with(Fault::input, "4 wires in A, not 5", checking(written(2, 3, 5, 1))));
    EXPECT_TRUE(fails_with(Fault::input, "3 wires in B, not 2", checking(written(2, 3, 7, 3))));
    EXPECT_TRUE(fails_with(Fault::input, "not a sealed file", checking(good.substr(0, good.size() - 8))));
    EXPECT_TRUE(
        fails_with(Fault::input, "not a sealed file", checking(patched(good, good.size() - 8, std::uint64_t{8}))));
    EXPECT_TRUE(fails_with(Fault::input, "too few for 65 bits", [&] { written(2, 65, 7, 1); }));
}

std::variant<Proof<Bls12381>, std::string> decompressed(const std::string& bytes) {
    return decompress_proof(std::as_bytes(std::span(bytes)).first<compressed_proof_bytes>());
}

TEST(CompressedProof, ComesBackAsTheSamePointsOfEitherSign) {
    Random random(3);
    for (int round = 0; round < 20; ++round) {
        const Scalar scalar{random()};
        const G1Point a = multiply(Bls12381::g1, scalar).to_affine();
        const ProofBytes proof = ProofBytes::of<Bls12381>({a, multiply(Bls12381::g2, scalar).to_affine(), -a});
        EXPECT_EQ(ProofBytes::of(std::get<0>(decompressed(proofs_to_compressed({&proof, 1})))), proof);
    }
}

TEST(CompressedProof, HasOnlyOneEncoding) {
    const std::string proof = bellman_file("cubic/proof.bin");
    const auto defect = [](const std::string& bytes) { return std::get<std::string>(decompressed(bytes)); };
    const auto with_point = [&](std::size_t offset, std::size_t size, char first, char last) {
        return std::string(proof).replace(offset, size, first + std::string(size - 2, '\0') + last);
    };
    EXPECT_EQ(defect(patched(proof, 0, static_cast<char>(proof[0] & 0x7f))), "pi_a is not marked as compressed");
    EXPECT_EQ(defect(with_point(48, 96, '\xc0', 0)), "pi_b is marked as the point at infinity");
    EXPECT_EQ(defect(with_point(144, 48, '\x9f', 0)), "pi_c has a coordinate past the modulus");
    EXPECT_EQ(defect(patched(proof, 96, '\x80')), "pi_b has a coordinate past the modulus");
    EXPECT_EQ(defect(with_point(0, 48, '\x80', 1)), "pi_a is off the curve");
    EXPECT_EQ(defect(with_point(48, 96, '\x80', 0)), "pi_b is off the curve");
}

}  // namespace
}  // namespace millrace::testing
