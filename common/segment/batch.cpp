#include "common/segment/batch.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "common/base/error.hpp"
#include "common/os/shared_memory.hpp"
#include "common/segment/batch_layout.hpp"

namespace millrace {
namespace {

static_assert(max_setup_points == max_polynomial_scalars);

using namespace batch_layout;

/// Hands out the bytes of records, across as many segments as they take.
class SegmentStream {
public:
    explicit SegmentStream(const WritableSegments& segments) : segments_(segments) {}

    /// At least one word, and at most `wanted_bytes`.
    std::span<std::byte> operator()(std::size_t wanted_bytes) {
        if (room_.empty()) {
            if (used_.size() == segments_.count) fail(Fault::system, "a batch does not fit in its lease");
            const std::span<std::byte> segment = segments_.open(used_.size());
            used_.push_back(segment.first(sizeof(SegmentHeader)));
            room_ = segment.first(segment.size() / word_bytes * word_bytes).subspan(sizeof(SegmentHeader));
        }
        const std::span<std::byte> taken = room_.first(std::min(wanted_bytes, room_.size()));
        room_ = room_.subspan(taken.size());
        used_.back() = {used_.back().data(), used_.back().size() + taken.size()};
        return taken;
    }

    SegmentUsage finish(const SegmentTag& tag) {
        SegmentUsage usage;
        for (const std::span<std::byte> segment : used_) {
            const SegmentHeader header{segment_magic,    tag.epoch,    tag.partition,  tag.attempt,
                                       usage.segments++, used_.size(), segment.size(), 0};
            std::memcpy(segment.data(), &header, sizeof(header));
            usage.bytes += segment.size();
        }
        return usage;
    }

private:
    const WritableSegments& segments_;
    std::vector<std::span<std::byte>> used_;
    std::span<std::byte> room_;
};

void copy_words(std::span<std::byte> to, const std::byte* from) { std::memcpy(to.data(), from, to.size()); }

void reverse_words(std::span<std::byte> to, const std::byte* from) {
    for (std::size_t word = 0; word < to.size(); word += word_bytes) {
        for (std::size_t offset = 0; offset < word_bytes; offset += sizeof(Limb)) {
            Limb limb = 0;
            std::memcpy(&limb, from + word + word_bytes - sizeof(Limb) - offset, sizeof(limb));
            limb = __builtin_bswap64(limb);
            std::memcpy(&to[word + offset], &limb, sizeof(limb));
        }
    }
}

template <class Stream, class Copy>
void append(Stream& take, std::span<const std::byte> bytes, Copy copy) {
    while (!bytes.empty()) {
        const std::span<std::byte> place = take(bytes.size());
        copy(place, bytes.data());
        bytes = bytes.subspan(place.size());
    }
}

template <class Stream>
void write_record(Stream& stream, std::span<const Polynomial> polynomials, const KzgRequest& request) {
    const BatchSize size = size_of(polynomials);
    const RecordHeader header{request.parts.any() ? request_magic : record_magic,
                              static_cast<std::uint64_t>(request.checking), size.polynomials, size.scalars};
    std::vector<std::uint32_t> lengths(lengths_bytes(size.polynomials) / sizeof(std::uint32_t));
    for (std::size_t index = 0; index < polynomials.size(); ++index)
        lengths[index] = polynomials[index].size() / word_bytes;
    append(stream, std::as_bytes(std::span(&header, 1)), copy_words);
    if (const RequestHeader more{request.parts.bits, {}, request.point}; request.parts.any())
        append(stream, std::as_bytes(std::span(&more, 1)), copy_words);
    append(stream, std::as_bytes(std::span(lengths)), copy_words);
    for (const Polynomial& polynomial : polynomials) append(stream, polynomial, reverse_words);
}

}  // namespace

std::span<const std::byte> batch_layout::checked_record(const MappedFile& file, Fault fault) {
    if (file.bytes().size() % word_bytes == sizeof(Checksum)) {
        const auto record = file.bytes().first(file.bytes().size() - sizeof(Checksum));
        Checksum stored = 0;
        std::memcpy(&stored, record.data() + record.size(), sizeof(stored));
        if (stored == XXH3_64bits(record.data(), record.size())) return record;
    }
    fail(fault, "the checksum of {} is wrong: the file is damaged. Submit the job again", file.name());
}

std::uint64_t batch_segments(const BatchSize& size, std::uint64_t segment_bytes) {
    // Each record that is merged brings its headers, and lengths padded to a word.
    const std::uint64_t bytes =
        record_bytes(size) + std::min(size.polynomials, max_merged_batches) * (2 * word_bytes + sizeof(RequestHeader));
    const std::uint64_t room =
        std::max(segment_bytes, min_segment_bytes) / word_bytes * word_bytes - sizeof(SegmentHeader);
    return (bytes + room - 1) / room;
}

BatchSize size_of(std::span<const Polynomial> polynomials) {
    BatchSize size{.polynomials = polynomials.size()};
    for (const Polynomial& polynomial : polynomials) size.scalars += polynomial.size() / word_bytes;
    return size;
}

std::vector<std::span<const Polynomial>> split_into_batches(std::span<const Polynomial> polynomials, KzgParts parts) {
    std::vector<std::span<const Polynomial>> batches;
    while (!polynomials.empty()) {
        BatchSize size = size_of(polynomials.first(1));
        while (size.polynomials < polynomials.size()) {
            const BatchSize longer = size + size_of(polynomials.subspan(size.polynomials, 1));
            if (!is_within_limits(longer, parts)) break;
            size = longer;
        }
        batches.push_back(polynomials.first(size.polynomials));
        polynomials = polynomials.subspan(size.polynomials);
    }
    return batches;
}

Descriptor make_batch_file(std::span<const Polynomial> polynomials, const KzgRequest& request) {
    Descriptor file = create_memory_file("millrace-batch");
    // Writing through a buffer that stays in the cache is faster than faulting in a mapping.
    std::vector<std::byte> buffer(std::min<std::uint64_t>(record_bytes(size_of(polynomials)), 256 * 1024));
    std::size_t used = 0;
    XXH3_state_t hash{};
    XXH3_64bits_reset(&hash);
    const auto write = [&](std::span<const std::byte> bytes) {
        if (!write_fully(file.get(), bytes)) fail_with_errno(Fault::memory, "copy", "the polynomials");
    };
    const auto flush = [&] {
        XXH3_64bits_update(&hash, buffer.data(), used);
        write(std::span(buffer).first(std::exchange(used, 0)));
    };
    auto take = [&](std::size_t wanted_bytes) {
        if (used == buffer.size()) flush();
        const auto place = std::span(buffer).subspan(used, std::min(wanted_bytes, buffer.size() - used));
        used += place.size();
        return place;
    };
    write_record(take, polynomials, request);
    flush();
    const Checksum checksum = XXH3_64bits_digest(&hash);
    write(std::as_bytes(std::span(&checksum, 1)));
    freeze_memory_file(file);
    return file;
}

SegmentUsage write_batch(std::span<const Polynomial> polynomials, const KzgRequest& request,
                         const WritableSegments& segments, const SegmentTag& tag) {
    SegmentStream stream(segments);
    write_record(stream, polynomials, request);
    return stream.finish(tag);
}

SegmentUsage write_batch(std::span<const MappedFile> files, const WritableSegments& segments, const SegmentTag& tag) {
    SegmentStream stream(segments);
    for (const MappedFile& file : files) {
        append(stream, checked_record(file, Fault::system), copy_words);
        file.check_unchanged();
    }
    return stream.finish(tag);
}

}  // namespace millrace
