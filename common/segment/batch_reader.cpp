#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "common/base/error.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/segment/batch.hpp"
#include "common/segment/batch_layout.hpp"

namespace millrace {
namespace {

using namespace batch_layout;

bool is_record_magic(std::uint64_t magic) { return magic == record_magic || magic == request_magic; }

/// Indexes the records in some runs of words. What it checks it copies first, since a writer may still change them.
class RecordReader {
public:
    RecordReader(Fault fault, std::string name) : fault_(fault), name_(std::move(name)) {}

    void require(bool condition, const char* problem) const {
        if (!condition) fail(fault_, "{} is damaged: {}", name_, problem);
    }

    void add(std::span<const std::byte> run) {
        require(!run.empty() && run.size() % word_bytes == 0, "it ends inside a scalar");
        runs_.push_back(run);
    }

    [[nodiscard]] bool at_end() const { return runs_.empty(); }

    void read_record(BatchView& batch) {
        RecordHeader header{};
        copy_to(std::as_writable_bytes(std::span(&header, 1)));
        const auto says = [&](Checking checking) { return header.checking == static_cast<std::uint64_t>(checking); };
        const bool wants_check = says(Checking::by_default) || says(Checking::asked);
        require(is_record_magic(header.magic) && (wants_check || says(Checking::waived)), "a batch has no header");
        const BatchSize size{header.polynomials, header.scalars};
        require(size.polynomials > 0 && is_within_limits(size) && is_within_limits(total_ + size),
                "its size is out of bounds");
        total_ = total_ + size;
        batch.check |= wants_check;

        RequestHeader request{};
        if (header.magic == request_magic) copy_to(std::as_writable_bytes(std::span(&request, 1)));
        const KzgParts parts{static_cast<std::uint8_t>(request.parts)};
        require(parts.bits == request.parts && parts.is_valid() && parts.any() == (header.magic == request_magic) &&
                    (wants_check || !parts.any()),
                "it asks for something unknown");
        require(batch.lengths.empty() || parts == batch.parts, "it merges different requests");
        require(is_within_limits(total_, parts), "it is too large for what it asks");
        batch.parts = parts;
        if (parts.has(KzgParts::opening)) batch.points.resize(total_.polynomials, request.point);

        std::vector<std::uint32_t> lengths(lengths_bytes(size.polynomials) / sizeof(std::uint32_t));
        copy_to(std::as_writable_bytes(std::span(lengths)));
        batch.lengths.insert(batch.lengths.end(), lengths.begin(), lengths.begin() + size.polynomials);
        require(
            std::count(batch.lengths.begin(), batch.lengths.end(), 0) == 0 && batch.size().scalars == total_.scalars,
            "its lengths do not add up");
        for (std::uint64_t left = size.scalars; left > 0; left -= batch.pieces.back().size()) {
            const std::span<const std::byte> piece = take(left * word_bytes);
            batch.pieces.emplace_back(reinterpret_cast<const Scalar*>(piece.data()), piece.size() / word_bytes);
        }
    }

private:
    std::span<const std::byte> take(std::size_t wanted_bytes) {
        require(!at_end(), "it ends early");
        const std::span<const std::byte> taken = runs_.front().first(std::min(wanted_bytes, runs_.front().size()));
        runs_.front() = runs_.front().subspan(taken.size());
        if (runs_.front().empty()) runs_.pop_front();
        return taken;
    }

    void copy_to(std::span<std::byte> bytes) {
        while (!bytes.empty()) {
            const std::span<const std::byte> taken = take(bytes.size());
            std::memcpy(bytes.data(), taken.data(), taken.size());
            bytes = bytes.subspan(taken.size());
        }
    }

    Fault fault_;
    std::string name_;
    std::deque<std::span<const std::byte>> runs_;
    BatchSize total_;
};

}  // namespace

void check_batch_file(const MappedFile& file, const KzgShape& setup, std::string_view setup_name) {
    if (file.bytes().size() < sizeof(record_magic) ||
        !is_record_magic(UnalignedSpan<std::uint64_t>(file.bytes().data(), 1)[0])) {
        fail(Fault::input, "{} cannot be proved with a KZG setup, which commits to polynomials", file.name());
    }
    RecordReader reader(Fault::input, file.name());
    reader.add(file.bytes().first(file.bytes().size() - sizeof(Checksum)));
    BatchView batch;
    reader.read_record(batch);
    reader.require(reader.at_end(), "it goes on past its scalars");
    for (const std::uint32_t length : batch.lengths) {
        if (setup.takes_length(length)) continue;
        fail(Fault::input, "{} has a polynomial of {} scalars, which does not fit a setup of {} points", file.name(),
             length, setup.points);
    }
    KzgRequest request;
    request.parts = batch.parts;
    if (!batch.points.empty()) request.point = batch.points[0];
    check_request(request, setup, setup_name);
    checked_record(file, Fault::input);
}

std::pair<BatchSize, KzgParts> peek_at_batch_file(const Descriptor& file) {
    // A record has at least two words after its header.
    struct {
        RecordHeader header;
        RequestHeader request;
    } start{};
    const RecordHeader& header = start.header;
    if (::pread(file.get(), &start, sizeof(start), 0) != sizeof(start) || !is_record_magic(header.magic) ||
        header.polynomials == 0 || !is_within_limits({header.polynomials, header.scalars})) {
        fail(Fault::system, "the job's polynomials were damaged on disk. Submit the job again");
    }
    return {{header.polynomials, header.scalars},
            {static_cast<std::uint8_t>(header.magic == request_magic ? start.request.parts : 0)}};
}

bool holds_batch(std::span<const std::span<const std::byte>> segments) {
    return !segments.empty() && segments[0].size() >= sizeof(SegmentHeader) &&
           std::memcmp(segments[0].data(), &segment_magic, sizeof(segment_magic)) == 0;
}

BatchView read_batch(std::span<const std::span<const std::byte>> segments, const SegmentTag& tag) {
    RecordReader reader(Fault::system, "a segment of the batch");
    for (std::uint64_t index = 0, count = 1; index < count; ++index) {
        reader.require(index < segments.size() && segments[index].size() >= sizeof(SegmentHeader), "it is missing");
        SegmentHeader header{};
        std::memcpy(&header, segments[index].data(), sizeof(header));
        asm volatile("" : : "r"(&header) : "memory");  // Keeps the compiler from reading the source a second time.
        reader.require(header.magic == segment_magic, "it has no header");
        reader.require(header.epoch == tag.epoch && header.partition == tag.partition && header.attempt == tag.attempt,
                       "it belongs to another epoch, partition or attempt");
        if (index == 0) count = header.segment_count;
        reader.require(header.index == index && header.segment_count == count, "it is out of order");
        reader.require(header.used_bytes >= sizeof(header) && header.used_bytes <= segments[index].size(),
                       "its used size is out of bounds");
        reader.add(segments[index].first(header.used_bytes).subspan(sizeof(header)));
    }
    BatchView batch;
    for (std::uint64_t records = 1; !reader.at_end(); ++records) {
        reader.require(records <= max_merged_batches, "it merges too many batches");
        reader.read_record(batch);
    }
    return batch;
}

}  // namespace millrace
