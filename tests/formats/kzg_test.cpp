#include "common/algebra/linear_combination.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/kzg/commitment_encoding.hpp"
#include "common/formats/kzg/kzg_setup.hpp"
#include "common/formats/kzg/polynomials.hpp"
#include "common/formats/primes.hpp"
#include "tests/formats/wide_text.hpp"
#include "tests/support/blob_setup.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

using BlobFr = Bls12381::Fr;
using Lines = std::vector<std::string>;

std::string ptau_sample(CurveId curve) {
    return read_file(data_path(curve == CurveId::bn254 ? "ptau/bn254.ptau" : "ptau/bls12_381.ptau"));
}

/// The bytes of the first `count` points, or of all.
std::string setup_points(const std::string& content, std::optional<std::uint64_t> count = {}) {
    const MappedFile file = file_with(content);
    const KzgShape header = read_setup_header(file);
    return with_curve(header.curve, [&]<class Curve>(Curve) {
        const KzgSetup<Curve> setup = read_setup<Curve>(file, count.value_or(header.points));
        return std::string(reinterpret_cast<const char*>(setup.points.bytes().data()), setup.points.bytes().size());
    });
}

::testing::AssertionResult refuses_setup(const std::string& content, std::string_view words) {
    return fails_with(Fault::input, words, [&] { setup_points(content); });
}

std::string upper_case(std::string text) {
    for (char& character : text) character = static_cast<char>(std::toupper(character));
    return text;
}

TEST(Ptau, GivesEveryPowerWhateverTheOrderOfItsSections) {
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        Sections sections(ptau_sample(curve));
        const KzgShape header = read_setup_header(file_with(sections.joined()));
        EXPECT_EQ(header.curve, curve);
        EXPECT_FALSE(header.takes_blobs);
        EXPECT_EQ(header.points, 63U);
        EXPECT_EQ(header.point_bytes(), sections[2].size());
        sections[12] = "as prepared for phase 2";
        std::reverse(sections.list.begin(), sections.list.end());
        EXPECT_TRUE(setup_points(sections.joined()) == sections[2]);
    }
}

TEST(Ptau, NamesTheFirstDamagedPointAmongThoseWanted) {
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        Sections sections(ptau_sample(curve));
        const std::string good = sections[2];
        const std::size_t size = good.size() / 63;
        sections[2][62 * size] ^= 1;
        EXPECT_TRUE(refuses_setup(sections.joined(), "the-file is damaged: point 62 of its tauG1 section, at byte"));
        EXPECT_TRUE(setup_points(sections.joined(), 62) == good.substr(0, 62 * size));
        sections[2].replace(7 * size, size, size, '\0');
        EXPECT_TRUE(refuses_setup(sections.joined(), "point 7 "));
        sections[2] = good.substr(size, size) + good.substr(size);
        EXPECT_TRUE(refuses_setup(sections.joined(), "is not the generator"));
        sections[2] = good.substr(size);
        EXPECT_TRUE(refuses_setup(sections.joined(), "tauG1 section is shorter"));
        EXPECT_TRUE(refuses_setup(patched(ptau_sample(curve), 28, 'x'), "prime"));
        EXPECT_TRUE(refuses_setup(patched(ptau_sample(curve), 28 + size / 2, 63), "the power 63"));
        EXPECT_TRUE(refuses_setup(ptau_sample(curve).substr(0, 1000), "truncated"));
        EXPECT_TRUE(fails_with(Fault::input, "64 or more", [&] { setup_points(ptau_sample(curve), 64); }));
    }
}

TEST(Ptau, RefusesAnEarlyPointThatIsOnTheCurveButOutsideTheGroup) {
    const G1Affine<Bls12381> of_order_three{{}, Bls12381::Fp::from_u64(2)};
    Sections sections(ptau_sample(CurveId::bls12_381));
    std::memcpy(&sections[2][5 * sizeof(of_order_three)], &of_order_three, sizeof(of_order_three));
    EXPECT_TRUE(refuses_setup(sections.joined(), "is outside the group"));
}

const BlobFr known_tau = BlobFr::from_u64(1337);

const Lines& known_lines() {
    static const Lines lines = blob_setup_lines(known_tau, true);
    return lines;
}

std::string text_of_lines(const Lines& lines, std::string_view separator = "\n") {
    return fmt::format("{}{}", fmt::join(lines, separator), separator);
}

TEST(TrustedSetup, CommitsToABlobAsToThePolynomialWithThoseBitReversedEvaluations) {
    const MappedFile file = file_with(text_of_lines(known_lines()));
    EXPECT_NE(inspect_circuit(file).setup(), nullptr);
    EXPECT_EQ(inspect_circuit(file).format, KeyFormat::blobs);
    const KzgSetup<Bls12381> setup = read_setup<Bls12381>(file, 4096);

    // The root is EIP-4844's, and doubling the list in this way reverses the bits of the exponents.
    const BlobFr root = BlobFr::from_hex("564c0a11a0f704f4fc3e8acfe0f8245f0ad1347b378fbf96e206da11a5d36306");
    std::vector<BlobFr> nodes{BlobFr::one()};
    for (Limb step = 2048; step > 0; step /= 2) {
        for (std::size_t i = 0, count = nodes.size(); i < count; ++i) nodes.push_back(nodes[i] * power(root, step));
    }
    const auto polynomial = [](const BlobFr& x) { return (power(x, 4095) + x * x * x + BlobFr::one()).to_int(); };
    std::vector<G1Affine<Bls12381>> points(4096);
    std::vector<Scalar> blob(4096);
    for (std::size_t i = 0; i < 4096; ++i)
        std::tie(points[i], blob[i]) = std::pair(setup.points[i], polynomial(nodes[i]));
    EXPECT_TRUE((linear_combination<Bls12381::Fp, 4>(points, blob)) == multiply(Bls12381::g1, polynomial(known_tau)));
}

TEST(TrustedSetup, ReadsTheSameHoweverItWasSaved) {
    const std::string clean = setup_points(text_of_lines(known_lines()));
    Lines lines(known_lines().begin(), known_lines().begin() + 2 + 4096 + 65);
    EXPECT_TRUE(setup_points("\xef\xbb\xbf\r\n" + upper_case(text_of_lines(lines, " \r\n\r\n"))) == clean);
    for (std::size_t i = 2; i < lines.size(); ++i) lines[i].insert(0, "0x");
    EXPECT_TRUE(setup_points("\xff\xfe" + widened(text_of_lines(lines) + "\t", 2, false)) == clean);
}

TEST(TrustedSetup, NamesTheLineOfAnyDamage) {
    const auto refuses = [](std::string_view words, const std::function<void(Lines&)>& damage) {
        Lines lines = known_lines();
        damage(lines);
        return refuses_setup(text_of_lines(lines, "\r\n"), words);
    };
    // A changed digit leaves a point on the curve half the time.
    for (const bool stays_on_curve : {false, true}) {
        G1Affine<Bls12381> changed{};
        std::array<std::byte, 48> bytes{std::byte{0x80}, std::byte{1}};
        while ((encoding::decompress_point(bytes.data(), changed) == nullptr) != stays_on_curve) {
            bytes[47] = static_cast<std::byte>(static_cast<int>(bytes[47]) + 1);
        }
        EXPECT_TRUE(
            refuses(stays_on_curve ? "line 101 has a point that is outside" : "line 101 has a point that is off",
                    [&](Lines& lines) { lines[100] = fmt::format("8001{:092x}", static_cast<int>(bytes[47])); }));
    }
    EXPECT_TRUE(refuses("line 9 has the wrong sign",
                        [](Lines& lines) { lines[8][0] = "ab89"[std::string_view("89ab").find(lines[8][0])]; }));
    EXPECT_TRUE(refuses("line 31 repeats line 30", [](Lines& lines) { lines[30] = lines[29]; }));
    EXPECT_TRUE(refuses("lines 3 to 4098 are out of order", [](Lines& lines) { std::swap(lines[5], lines[2053]); }));
    EXPECT_TRUE(refuses("another setup than line 4100", [](Lines& lines) { lines[4099] = lines[4100]; }));
    EXPECT_TRUE(
        refuses("Lagrange form", [](Lines& lines) { std::copy_n(lines.end() - 4096, 4096, lines.begin() + 2); }));
    EXPECT_TRUE(refuses("line 3 has 95 characters", [](Lines& lines) { lines[2].pop_back(); }));
    EXPECT_TRUE(refuses("line 8000 has a character", [](Lines& lines) { lines[7999][5] = 'g'; }));
    EXPECT_TRUE(refuses("line 4098 has 192 characters", [](Lines& lines) { lines.erase(lines.begin() + 9); }));
    EXPECT_TRUE(refuses("after 98 of its 4096 Lagrange", [](Lines& lines) { lines.resize(100); }));
    EXPECT_TRUE(refuses("line 8260 follows", [](Lines& lines) { lines.emplace_back("00"); }));
    EXPECT_TRUE(refuses("line 1 does not count 4096", [](Lines& lines) { lines[0] = "4"; }));
    EXPECT_TRUE(refuses("line 2 does not count", [](Lines& lines) { lines[1] = "1"; }));
}

TEST(TrustedSetup, AcceptsEthereums) {
    const auto path = outside_case_path("kzg/trusted_setup.txt");
    if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is absent";
    const KzgSetup<Bls12381> setup = read_setup<Bls12381>(MappedFile(path), 4096);
    EXPECT_THAT(read_file(path), ::testing::StartsWith("4096\n65\n" + compressed_hex(setup.points[0])));
}

TEST(Setups, AreToldFromKeys) {
    const std::string key = read_file(data_path("edge/one_constraint_bn/circuit.zkey"));
    EXPECT_EQ(inspect_circuit(file_with(key)).setup(), nullptr);
    EXPECT_TRUE(refuses_setup(key, "is a proving key (.zkey), not a KZG setup"));
    EXPECT_TRUE(
        refuses_setup(read_file(data_path("bellman/cubic/circuit.params")), "bellperson's (.params or .vk), not a"));
    EXPECT_TRUE(refuses_setup(R"({"g1_lagrange": []})", "g1_lagrange has 0 points"));
    EXPECT_TRUE(refuses_setup("4096\n", "is not a KZG setup"));
    EXPECT_TRUE(fails_with(Fault::input, "(trusted_setup.txt), not a proving key",
                           [] { read_key_header(file_with(text_of_lines(known_lines()))); }));
}

constexpr KzgShape eight_points{.curve = CurveId::bls12_381, .points = 8};

Lines polynomials_in(const std::string& content, std::optional<std::uint64_t> length = {},
                     const KzgShape& setup = eight_points) {
    PolynomialFile first_owner(file_with(content), setup, length);
    const PolynomialFile file = std::move(first_owner);
    Lines found;
    for (const Polynomial& one : file.polynomials())
        found.emplace_back(reinterpret_cast<const char*>(one.data()), one.size());
    return found;
}

std::string big_endian(const Scalar& scalar) {
    const std::string bytes = bytes_of(scalar);
    return {bytes.rbegin(), bytes.rend()};
}

std::string hex_of_bytes(std::string_view bytes) {
    return fmt::format("{:02x}", fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), ""));
}

TEST(Polynomials, AreTheSameRawAndInEverySpellingOfHex) {
    Random random(1);
    for (int round = 0; round < 20; ++round) {
        std::string raw, line_each, scattered;
        for (std::uint64_t count = 1 + random() % 8; count > 0; --count) {
            raw += big_endian(random_element<BlobFr>(random).to_int() >> random() % 2 * 200);
            line_each += "0x" + hex_of_bytes(raw.substr(raw.size() - 32)) + "\r\n";
        }
        const std::string hex = hex_of_bytes(raw);
        for (const char digit : hex) scattered += digit + std::string(random() % 9 / 7, " \t\r\n"[random() % 4]);
        for (const std::string& content :
             {raw, hex, "0x" + hex + "\n", "\xef\xbb\xbf\n 0X" + upper_case(hex), line_each, scattered,
              "\xff\xfe" + widened(scattered, 2, false), "\xfe\xff" + widened(line_each, 2, true),
              widened(hex, 2, false), widened(hex, 4, true)}) {
            EXPECT_EQ(polynomials_in(content), Lines{raw});
        }
    }
}

TEST(Polynomials, AreRawIfTheyOnlyResembleText) {
    for (const std::string& raw :
         {std::string(32, '\0'), std::string(63, '1') + "g", widened("0123456789abcdef", 2, true),
          widened("12345678", 4, true), "[" + std::string(31, '1')}) {
        EXPECT_EQ(polynomials_in(raw), Lines{raw});
    }
}

TEST(Polynomials, AreCutByLengthWhetherCopiedOrMapped) {
    for (const std::size_t count : {3, 20000}) {
        std::string raw;
        for (Limb value = 0; value < 2 * count; ++value) raw += big_endian({value});
        const Lines cut = polynomials_in(raw, 2);
        EXPECT_EQ(cut.size(), count);
        EXPECT_TRUE(text_of_lines(cut, "") == raw);
    }
}

TEST(Polynomials, TakeScalarsUpToTheModulus) {
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        const KzgShape setup{.curve = curve, .points = 8};
        const std::string largest = big_endian(scalar_modulus(curve) - Scalar{1});
        const std::string bad = largest + largest + big_endian(scalar_modulus(curve));
        EXPECT_EQ(polynomials_in(largest, {}, setup), Lines{largest});
        for (const std::string& content : {bad, hex_of_bytes(bad)}) {
            EXPECT_TRUE(fails_with(Fault::input, "the-file: scalar 2 ", [&] { polynomials_in(content, 1, setup); }));
        }
        EXPECT_TRUE(fails_with(Fault::input, "given: scalar 12 ",
                               [&] { check_polynomial(std::as_bytes(std::span(bad)), setup, "given", 10); }));
    }
}

TEST(Polynomials, AreRefusedWithTheCauseAndPosition) {
    const auto refuses = [](std::string_view words, const std::string& content,
                            std::optional<std::uint64_t> length = {}, const KzgShape& setup = eight_points) {
        return fails_with(Fault::input, words, [&] { polynomials_in(content, length, setup); });
    };
    const auto zeros = [](std::size_t scalars) { return std::string(32 * scalars, '\0'); };
    const KzgShape blobs{.curve = CurveId::bls12_381, .points = 4096, .takes_blobs = true};
    EXPECT_TRUE(refuses("the-file ends inside scalar 2 ", zeros(2) + "\n"));
    EXPECT_TRUE(refuses("scalar 1 (counting from 0): it has 65 hex digits, an odd", std::string(65, '0')));
    EXPECT_TRUE(refuses("it has 32 hex digits", std::string(32, '0')));
    EXPECT_TRUE(refuses("no scalars", "0x\n"));
    EXPECT_TRUE(refuses("9 scalars, but the setup has 8", zeros(9)));
    EXPECT_TRUE(refuses("9 scalars, but the setup has 8", zeros(18), 9));
    EXPECT_TRUE(refuses("ends inside polynomial 2 ", zeros(7), 3));
    EXPECT_TRUE(refuses("no scalars", zeros(7), 0));
    EXPECT_TRUE(refuses("4095 scalars, but a blob has exactly 4096", zeros(4095), {}, blobs));
    EXPECT_TRUE(refuses("A length of 4096", zeros(8192), {}, blobs));
    EXPECT_TRUE(refuses("a job takes at most", zeros((1 << 20) + 1), 1));
    EXPECT_TRUE(refuses("line 2, column 3 is neither", std::string(64, '0') + "\n00O" + std::string(61, '0')));
    const KzgShape bls{.curve = CurveId::bls12_381, .points = 8};
    EXPECT_TRUE(refuses("line 1, column 4 is neither", "0x0O" + std::string(92, '0'), {}, bls));
    EXPECT_TRUE(refuses("looks like JSON", "[1, 2, 3]"));
    EXPECT_TRUE(refuses("looks like a witness", read_file(data_path("edge/one_constraint_bn/witness.wtns"))));
}

TEST(Commitments, AreEncodedAsEthereumEncodesPoints) {
    const G1Affine<Bls12381> bls[] = {Bls12381::g1, -Bls12381::g1, G1Affine<Bls12381>::infinity()};
    const std::string x =
        "7f1d3a73197d7942695638c4fa9ac0fc3688c4f9774b905a14e3a3f171bac586c55e83ff97a1aeffb3af00adb22c6bb";
    EXPECT_EQ(commitment_texts(CurveId::bls12_381, encode_commitments<Bls12381>(bls)),
              (Lines{"0x9" + x, "0xb" + x, "0xc" + std::string(95, '0')}));
    const G1Affine<Bn254> bn[] = {Bn254::g1, G1Affine<Bn254>::infinity()};
    EXPECT_EQ(commitment_texts(CurveId::bn254, encode_commitments<Bn254>(bn)),
              (Lines{fmt::format("0x{:064x}{:064x}", 1, 2), "0x" + std::string(128, '0')}));
}

}  // namespace
}  // namespace millrace::testing
