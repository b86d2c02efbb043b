#include "common/segment/batch.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {

constexpr SegmentTag batch_tag{5, 6, 7};

/// Random polynomials, and segments of the smallest size for them.
struct Batch {
    explicit Batch(const std::vector<std::uint32_t>& lengths, std::uint64_t seed = 1) {
        std::mt19937_64 random(seed);
        for (const std::uint32_t length : lengths) {
            auto& bytes = storage.emplace_back(length * sizeof(Scalar));
            for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
        }
        polynomials.assign(storage.begin(), storage.end());
        memory.resize(batch_segments(size_of(polynomials), min_segment_bytes),
                      std::vector<Scalar>(min_segment_bytes / sizeof(Scalar)));
        for (auto& segment : memory) segments.push_back(std::as_writable_bytes(std::span(segment)));
    }

    [[nodiscard]] BatchView read(const SegmentTag& tag = batch_tag) const {
        return read_batch(std::vector<std::span<const std::byte>>(segments.begin(), segments.end()), tag);
    }

    void expect_read_back(const BatchView& view) const {
        std::vector<std::byte> wanted, got;
        for (std::size_t index = 0; index < storage.size(); ++index) {
            wanted.insert(wanted.end(), storage[index].begin(), storage[index].end());
            EXPECT_EQ(view.lengths.at(index) * sizeof(Scalar), storage[index].size());
        }
        for (const auto& piece : view.pieces) {
            for (const Scalar& scalar : piece) {
                const auto bytes = std::as_bytes(std::span(&scalar, 1));
                got.insert(got.end(), bytes.rbegin(), bytes.rend());
            }
        }
        EXPECT_TRUE(got == wanted);
    }

    std::vector<std::vector<std::byte>> storage;
    std::vector<Polynomial> polynomials;
    std::vector<std::vector<Scalar>> memory;
    std::vector<std::span<std::byte>> segments;
};

TEST(Batch, ReadsBackWhatWasWrittenDirectlyOrMergedFromFiles) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        std::mt19937_64 random(seed);
        std::vector<std::uint32_t> lengths(1 + random() % max_merged_batches);
        for (std::uint32_t& length : lengths) length = 1 + random() % (random() % 30 == 0 ? 9000 : 60);
        Batch batch(lengths, seed);
        write_batch(batch.polynomials, Checking::waived, batch.segments, batch_tag);
        batch.expect_read_back(batch.read());
        EXPECT_FALSE(batch.read().check);

        // One job that wants the check gets it for the whole batch.
        const std::size_t wanting = random() % lengths.size();
        const Checking checking = std::array{Checking::by_default, Checking::asked, Checking::waived}[seed % 3];
        std::vector<MappedFile> files;
        for (const Polynomial& polynomial : batch.polynomials)
            files.emplace_back(make_batch_file({&polynomial, 1}, files.size() == wanting ? checking : Checking::waived),
                               "a batch");
        write_batch(files, batch.segments, batch_tag);
        batch.expect_read_back(batch.read());
        EXPECT_EQ(batch.read().check, checking != Checking::waived);
    }
}

TEST(Batch, RefusesAnotherAttemptAndNeverPointsOutsideDamagedSegments) {
    Batch batch({5000, 3, 4000});
    write_batch(batch.polynomials, Checking::waived, batch.segments, batch_tag);
    EXPECT_THROW((void)batch.read({5, 6, 8}), Error);
    // The first segment's header up to its reserved word, then the record's, then the lengths.
    for (std::size_t offset = 0; offset < 64 + 32 + 12; offset += offset == 55 ? 9 : 1) {
        batch.segments[0][offset] ^= std::byte{2};
        EXPECT_THROW((void)batch.read(), Error) << offset;
        batch.segments[0][offset] ^= std::byte{2};
    }
}

TEST(Batch, AStoredFileKeepsItsLayout) {
    std::array<std::byte, 32> scalar{};
    scalar.back() = std::byte{9};
    const Polynomial polynomial(scalar);
    const MappedFile file(make_batch_file({&polynomial, 1}, Checking::asked), "a batch");
    const std::array<std::uint64_t, 12> words{0x316863746162726d, 1, 1, 1, 1, 0, 0, 0, 9, 0, 0, 0};
    ASSERT_EQ(file.bytes().size(), sizeof(words) + 8);
    EXPECT_EQ(std::memcmp(file.bytes().data(), words.data(), sizeof(words)), 0);
    EXPECT_EQ(peek_at_batch_file(file.descriptor()).first.scalars, 1U);
    check_batch_file(file, {.points = 1});
    EXPECT_THROW(check_batch_file(file, {.points = 4096, .takes_blobs = true}), Error);
}

TEST(Batch, AFileWithAnyChangedByteIsRefused) {
    const Batch batch({2, 1});
    const MappedFile good(make_batch_file(batch.polynomials, Checking::waived), "a batch");
    for (std::size_t offset = 0; offset < good.bytes().size(); ++offset) {
        std::vector<std::byte> bytes(good.bytes().begin(), good.bytes().end());
        bytes[offset] ^= std::byte{1};
        Descriptor file = create_memory_file("damaged");
        ASSERT_TRUE(write_fully(file.get(), bytes));
        const MappedFile damaged(std::move(file), "a batch");
        EXPECT_THROW(write_batch({&damaged, 1}, batch.segments, batch_tag), Error) << offset;
    }
}

TEST(Batch, AJobIsCutAtEitherLimitButNeverInsideAPolynomial) {
    const std::vector<std::byte> zeros((full_batch.scalars + 1) * sizeof(Scalar));
    std::vector<Polynomial> job(full_batch.polynomials + 1, std::span(zeros).first(sizeof(Scalar)));
    job.insert(job.end(), {zeros, job[0], std::span(zeros).subspan(2 * sizeof(Scalar)), job[0]});
    std::vector<std::size_t> counts;
    for (const auto& batch : split_into_batches(job)) counts.push_back(batch.size());
    EXPECT_THAT(counts, ::testing::ElementsAre(full_batch.polynomials, 1, 1, 2, 1));
}

}  // namespace
}  // namespace millrace
