// Setups, polynomials and batches.
#include <algorithm>
#include <cstring>

#include "common/formats/format_table.hpp"
#include "common/formats/kzg/kzg_setup.hpp"
#include "common/segment/batch.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/blob_setup.hpp"

namespace millrace::fuzz {
namespace {

constexpr KzgShape small_setup{.curve = CurveId::bls12_381, .points = 16};
constexpr SegmentTag batch_tag{1, 2, 3};

void read_setup_input(std::string_view input) {
    const MappedFile file = file_of(input);
    const KzgShape header = read_setup_header(file);
    expect(inspect_circuit(file).setup() != nullptr && header.points > 0, "a setup looks like one");
    with_curve(header.curve, [&]<class Curve>(Curve) {
        const KzgSetup<Curve> setup = read_setup<Curve>(file, header.points);
        expect(setup.points.bytes().size() == header.point_bytes(), "a setup has the points that its header counts");
        for (std::size_t i = 0; i < setup.points.size(); ++i) {
            expect(!setup.points[i].is_infinity() && setup.points[i].is_on_curve(Curve::b1), "they lie on the curve");
        }
    });
}

const std::string& whole_blob_setup() {
    static const std::string text = testing::blob_setup_text(Bls12381::Fr::from_u64(5));
    return text;
}

/// A whole trusted_setup.txt is too long to mutate. The input is a place in one, and the text to write there.
void read_patched_setup_input(std::string_view input) {
    std::uint32_t place = 0;
    refuse_unless(input.size() >= sizeof(place));
    std::memcpy(&place, input.data(), sizeof(place));
    input.remove_prefix(sizeof(place));
    std::string text = whole_blob_setup();
    const MappedFile file = file_of(text.replace(place % text.size(), input.size(), input));
    static const auto whole = read_trusted_setup(file_of(whole_blob_setup()));
    expect(std::ranges::equal(read_trusted_setup(file).points.bytes(), whole.points.bytes()),
           "a changed setup is refused, or has the same points");
}

/// The first byte is the length, or 0 for none.
PolynomialFile polynomial_file_of(std::string_view input) {
    refuse_unless(!input.empty());
    const std::uint64_t length = static_cast<unsigned char>(input[0]);
    return {file_of(input.substr(1)), small_setup, length == 0 ? std::nullopt : std::optional(length)};
}

Seeds polynomial_seeds() {
    const std::string digits(128, '5');
    std::string wide("\0\xff\xfe", 3);
    for (const char digit : digits) wide += {digit, '\0'};
    return {'\0' + std::string(96, '\x11'), '\1' + std::string(64, '\0'), "\1\xef\xbb\xbf 0x" + digits + "\r\n",
            "\2" + digits + "\n0X" + digits, wide};
}

void check_batch_view(const BatchView& batch) {
    std::uint64_t scalars = 0;
    for (const auto piece : batch.pieces) {
        expect(!piece.empty(), "no piece is empty");
        touch(std::as_bytes(piece));
        scalars += piece.size();
    }
    expect(!batch.lengths.empty() && std::count(batch.lengths.begin(), batch.lengths.end(), 0) == 0, "no length is 0");
    expect(scalars == batch.size().scalars && is_within_limits(batch.size()), "the pieces hold all the scalars");
}

/// Far smaller than real ones, so that short inputs straddle them.
class TinySegments {
public:
    WritableSegments writable() {
        return {1 << 20, [this](std::size_t) { return std::as_writable_bytes(std::span(used_.emplace_back(5))); }};
    }

    void add(std::string_view bytes) {
        used_.emplace_back(bytes.size() / sizeof(Scalar) + 1);
        std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(used_.back().data()));
    }

    [[nodiscard]] BatchView read() const {
        std::vector<std::span<const std::byte>> segments(used_.size());
        for (std::size_t i = 0; i < used_.size(); ++i) segments[i] = std::as_bytes(std::span(used_[i]));
        return read_batch(segments, batch_tag);
    }

    [[nodiscard]] std::string as_input() const {
        Seeds parts(used_.size());
        for (std::size_t i = 0; i < used_.size(); ++i) {
            parts[i].assign(reinterpret_cast<const char*>(used_[i].data()), used_[i].size() * sizeof(Scalar));
        }
        return joined(parts);
    }

private:
    std::vector<std::vector<Scalar>> used_;
};

void check_batch_survives_segments(const MappedFile& file) {
    TinySegments segments;
    write_batch(std::span(&file, 1), segments.writable(), batch_tag);
    const BatchView batch = segments.read();
    check_batch_view(batch);
    const BatchSize size = peek_at_batch_file(file.descriptor()).first;
    expect(size.polynomials == batch.lengths.size() && size.scalars == batch.size().scalars, "a batch keeps its size");
}

void read_polynomials_input(std::string_view input) {
    const PolynomialFile file = polynomial_file_of(input);
    expect_of_copy(
        [&] {
            std::string hex;
            for (const Polynomial& polynomial : file.polynomials()) {
                check_polynomial(polynomial, small_setup, "it");
                for (const std::byte byte : polynomial) hex += fmt::format("{:02x}", static_cast<unsigned>(byte));
            }
            const MappedFile batch(
                make_batch_file(split_into_batches(file.polynomials()).front(), Checking::by_default), "the-batch");
            check_batch_file(batch, small_setup);
            check_batch_survives_segments(batch);
            const auto same = [](Polynomial a, Polynomial b) {
                return std::equal(a.begin(), a.end(), b.begin(), b.end());
            };
            const PolynomialFile again = polynomial_file_of(input[0] + hex);
            return std::equal(file.polynomials().begin(), file.polynomials().end(), again.polynomials().begin(),
                              again.polynomials().end(), same);
        },
        "polynomials make a batch, and are the same as hex");
}

Seeds batch_file_seeds() {
    Seeds seeds;
    for (const std::string& input : polynomial_seeds()) {
        seeds.push_back(bytes_in(make_batch_file(polynomial_file_of(input).polynomials(),
                                                 seeds.size() % 2 == 0 ? Checking::asked : Checking::waived)));
    }
    return seeds;
}

void read_batch_file_input(std::string_view input) {
    const MappedFile file = file_of(input);
    check_batch_file(file, small_setup);
    expect_of_copy(
        [&] {
            check_batch_survives_segments(file);
            return true;
        },
        "a checked batch file can be read from segments");
}

Seeds batch_segment_seeds() {
    Seeds seeds;
    std::vector<MappedFile> merged;
    for (const std::string& file : batch_file_seeds()) {
        merged.push_back(file_of(file));
        TinySegments segments;
        write_batch(merged, segments.writable(), batch_tag);
        seeds.push_back(segments.as_input());
    }
    return seeds;
}

void read_batch_segments_input(std::string_view input) {
    TinySegments segments;
    for (const std::string_view part : split(input, 12)) segments.add(part);
    check_batch_view(segments.read());
}

Seeds setup_seeds() {
    Seeds seeds = files_ending(".ptau", 32768);
    seeds.push_back(whole_blob_setup().substr(0, 300));
    return seeds;
}

std::vector<Parser> kzg_parsers() {
    return {{"setup", setup_seeds, read_setup_input},
            {"patched setup",
             [] {
                 return Seeds{std::string("\7\0\0\0\r", 5), std::string("\5\0\0\0", 4) + "2"};
             },
             read_patched_setup_input},
            {"polynomials", polynomial_seeds, read_polynomials_input},
            {"batch file", batch_file_seeds, read_batch_file_input},
            {"batch segments", batch_segment_seeds, read_batch_segments_input}};
}

const bool kzg_added = add_target("kzg", kzg_parsers);

}  // namespace
}  // namespace millrace::fuzz
