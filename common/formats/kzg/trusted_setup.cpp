#include "common/formats/kzg/trusted_setup.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "common/algebra/batch.hpp"
#include "common/algebra/domain.hpp"
#include "common/algebra/linear_combination.hpp"
#include "common/algebra/pairing.hpp"
#include "common/formats/hex_digits.hpp"
#include "common/formats/point_compression.hpp"
#include "common/formats/text_encoding.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

using LagrangePoint = G1Affine<Bls12381>;

constexpr unsigned blob_bits = std::countr_zero(blob_scalars);

struct SetupWord {
    std::string_view text;
    std::size_t line = 0;
};

/// Cuts text at white space. The word after the last is empty.
class SetupWords {
public:
    explicit SetupWords(std::string_view text) : rest_(text) {}

    SetupWord next() {
        for (; !rest_.empty() && hex::value_of(rest_[0]) == hex::space; rest_.remove_prefix(1)) {
            if (rest_[0] == '\n' || (rest_[0] == '\r' && !rest_.starts_with("\r\n"))) ++line_;
        }
        std::size_t length = 0;
        while (length < rest_.size() && hex::value_of(rest_[length]) != hex::space) ++length;
        const SetupWord word{rest_.substr(0, length), line_};
        rest_.remove_prefix(length);
        return word;
    }

    [[nodiscard]] bool at_end() const { return rest_.find_first_not_of(hex::spaces) == std::string_view::npos; }

private:
    std::string_view rest_;
    std::size_t line_ = 1;
};

std::optional<std::uint32_t> count_in(const SetupWord& word) {
    constexpr std::size_t max_digits = 9;
    std::uint32_t count = 0;
    const char* end = word.text.data() + word.text.size();
    if (word.text.empty() || word.text.size() > max_digits) return std::nullopt;
    return std::from_chars(word.text.data(), end, count).ptr == end ? std::optional(count) : std::nullopt;
}

template <class F>
struct StoredPoint {
    std::array<std::byte, sizeof(F)> bytes;
    std::size_t line;
};

/// The Lagrange points, the powers of tau in G2, and in later editions the powers in G1, which nothing here uses.
class SetupText {
public:
    explicit SetupText(const MappedFile& file) : file_(file) {
        // Room for the whole file in UTF-32, twice over.
        constexpr std::size_t max_bytes = 8 << 20;
        if (file.bytes().size() > max_bytes) {
            fail(Fault::input, "{} is too large for a trusted_setup.txt: it has {} bytes", file.name(),
                 file.bytes().size());
        }
        const std::string text = to_utf8(file.bytes());
        file.check_unchanged();
        SetupWords words(text);
        const SetupWord g1_count = words.next(), g2_count = words.next();
        if (count_in(g1_count) != blob_scalars) {
            fail(Fault::input, "{} is not a setup for blobs: line {} does not count {} points", file.name(),
                 g1_count.line, blob_scalars);
        }
        const std::uint32_t g2_points = count_in(g2_count).value_or(0);
        if (g2_points < 2) fail_at(g2_count.line, "does not count two or more points of G2");
        lagrange = section<encoding::Fp>(words, blob_scalars, "Lagrange points");
        g2_powers = section<encoding::Fp2>(words, g2_points, "points of G2");
        if (!words.at_end()) section<encoding::Fp>(words, blob_scalars, "monomial points");
        if (!words.at_end()) fail_at(words.next().line, "follows the last point");
    }

    [[noreturn]] void fail_at(std::size_t line, std::string_view problem) const {
        fail(Fault::input, "{} is damaged: line {} {}. Fetch it again.", file_.name(), line, problem);
    }

    template <class F>
    [[nodiscard]] Affine<F> decompress(const StoredPoint<F>& stored) const {
        Affine<F> point{};
        const char* defect = encoding::decompress_point(stored.bytes.data(), point);
        if (defect != nullptr) fail_at(stored.line, fmt::format("has a point that {}", defect));
        return point;
    }

    [[noreturn]] void fail_for_all(std::string_view problem) const {
        fail(Fault::input, "{} is damaged: the points on lines {} to {} {}. Fetch it again.", file_.name(),
             lagrange.front().line, lagrange.back().line, problem);
    }

    std::vector<StoredPoint<encoding::Fp>> lagrange;
    std::vector<StoredPoint<encoding::Fp2>> g2_powers;

private:
    template <class F>
    std::vector<StoredPoint<F>> section(SetupWords& words, std::size_t count, std::string_view name) {
        std::vector<StoredPoint<F>> points;
        while (points.size() < count) {
            SetupWord word = words.next();
            if (word.text.empty()) {
                fail(Fault::input, "{} is truncated: it ends at line {}, after {} of its {} {}", file_.name(),
                     word.line, points.size(), count, name);
            }
            if (hex::has_prefix(word.text)) word.text.remove_prefix(2);
            if (word.text.size() != 2 * sizeof(F)) {
                fail_at(word.line, fmt::format("has {} characters, but each of the {} {} has {} hex digits",
                                               word.text.size(), count, name, 2 * sizeof(F)));
            }
            points.push_back({{}, word.line});
            if (!hex::decode(word.text.data(), points.back().bytes)) {
                fail_at(word.line, "has a character that is no hex digit");
            }
        }
        return points;
    }

    const MappedFile& file_;
};

/// The lowest index of a Lagrange point for which `is_bad`, which is asked about all of them, in parallel.
std::optional<std::size_t> first_bad_lagrange(const std::function<bool(std::size_t)>& is_bad) {
    std::array<bool, blob_scalars> bad{};
    parallel_ranges(blob_scalars, 64, [&](std::size_t begin, std::size_t end) {
        for (std::size_t index = begin; index < end; ++index) bad[index] = is_bad(index);
    });
    const std::size_t first = std::find(bad.begin(), bad.end(), true) - bad.begin();
    return first < blob_scalars ? std::optional(first) : std::nullopt;
}

/// The Lagrange polynomials sum to 1, so any changed point shows in the sum. Only then is it worth finding.
void check_lagrange_sum(const SetupText& text, std::span<const LagrangePoint> points) {
    G1<Bls12381> excess = G1<Bls12381>::from_affine(-Bls12381::g1);
    for (const LagrangePoint& point : points) excess += point;
    if (excess.is_infinity()) return;

    if (points[0] == Bls12381::g1) text.fail_for_all("are powers of tau, where the Lagrange form belongs");
    for (std::size_t index = 0; index < points.size(); ++index) {
        const std::size_t line = text.lagrange[index].line;
        if (G1<Bls12381>::from_affine(points[index]).doubled() == excess) text.fail_at(line, "has the wrong sign");
        const std::size_t first = std::find(points.begin(), points.end(), points[index]) - points.begin();
        if (first != index) text.fail_at(line, fmt::format("repeats line {}", text.lagrange[first].line));
    }
    const auto outside =
        first_bad_lagrange([&](std::size_t index) { return !Pairing<Bls12381>::is_in_g1(points[index]); });
    if (outside) text.fail_at(text.lagrange[*outside].line, "has a point that is outside the group G1");
    text.fail_for_all("do not sum to the generator");
}

/// The commitment to the polynomial x is tau, and its evaluations all differ, so any two swapped lines change it.
void check_lagrange_order(const SetupText& text, std::span<const LagrangePoint> points) {
    using Pairs = Pairing<Bls12381>;
    const G2Affine<Bls12381> tau = text.decompress(text.g2_powers[1]);
    if (!Pairs::is_in_g2(tau)) text.fail_at(text.g2_powers[1].line, "has a point that is outside the group G2");

    // The second half of the roots are the negatives of the first.
    constexpr std::size_t half = blob_scalars / 2;
    const Bls12381::Fr root = params_domain<Bls12381>(blob_bits).root;
    std::vector<G1<Bls12381>> differences(half);
    std::vector<Scalar> roots(half);
    Bls12381::Fr next_root = Bls12381::Fr::one();
    for (std::size_t index = 0; index < half; ++index, next_root *= root) {
        differences[index] = G1<Bls12381>::from_affine(points[index]) + -points[index + half];
        roots[index] = next_root.to_int();
    }
    std::vector<LagrangePoint> bases(half);
    batch_to_affine<encoding::Fp>(differences, bases);

    std::array<G1<Bls12381>, Scalar::limb_count> by_limb{};
    parallel_for(by_limb.size(), [&](std::size_t limb) {
        std::vector<BigInt<1>> parts(half);
        for (std::size_t index = 0; index < half; ++index) parts[index] = {roots[index].limb[limb]};
        by_limb[limb] = linear_combination<encoding::Fp, 1>(bases, parts);
        for (std::size_t bit = 0; bit < 64 * limb; ++bit) by_limb[limb] = by_limb[limb].doubled();
    });
    G1<Bls12381> commitment{};
    for (const G1<Bls12381>& part : by_limb) commitment += part;

    const Pairs::Lines one_lines = Pairs::prepare(Bls12381::g2), tau_lines = Pairs::prepare(tau);
    const Pairs::Term terms[] = {{commitment.to_affine(), &one_lines}, {-Bls12381::g1, &tau_lines}};
    if (Pairs::final_exponentiation(Pairs::miller_loop(terms)) == Pairs::Target::one()) return;
    text.fail_for_all(fmt::format("are out of order, or of another setup than line {}", text.g2_powers[1].line));
}

}  // namespace

bool starts_like_trusted_setup(std::span<const std::byte> bytes) {
    constexpr std::size_t examined_bytes = 2048, point_digits = 2 * sizeof(encoding::Fp);
    const std::string start = to_utf8(bytes.first(std::min(bytes.size(), examined_bytes)));
    SetupWords words(start);
    if (!count_in(words.next()) || !count_in(words.next())) return false;
    while (!words.at_end()) {
        const std::string_view word = words.next().text;
        if (word.size() == point_digits + (hex::has_prefix(word) ? 2 : 0)) return true;
    }
    return false;
}

void check_trusted_setup_text(const MappedFile& file) { static_cast<void>(SetupText(file)); }

std::vector<LagrangePoint> read_trusted_setup(const MappedFile& file) {
    const SetupText text(file);
    std::vector<LagrangePoint> points(blob_scalars);
    const auto bad = first_bad_lagrange([&](std::size_t index) {
        return encoding::decompress_point(text.lagrange[index].bytes.data(), points[index]) != nullptr;
    });
    if (bad) static_cast<void>(text.decompress(text.lagrange[*bad]));
    check_lagrange_sum(text, points);
    check_lagrange_order(text, points);
    for (std::size_t index = 0; index < blob_scalars; ++index) {
        const std::size_t reversed = reversed_bits(index, blob_bits);
        if (index < reversed) std::swap(points[index], points[reversed]);
    }
    return points;
}

}  // namespace millrace
