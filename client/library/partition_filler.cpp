#include "client/library/partition_filler.hpp"

#include <algorithm>
#include <cstring>

#include "common/base/error.hpp"
#include "common/parallel/parallel.hpp"
#include "common/segment/layout.hpp"

namespace millrace::library {
namespace {

const char* vector_name(VectorId vector) {
    return std::array{"the witness", "a", "b", "c"}[static_cast<std::size_t>(vector)];
}

[[noreturn]] void fail_at(VectorId vector, std::uint64_t block, std::uint64_t offset, const char* problem) {
    fail(Fault::input, "value {} of {} {}", block * block_elements + offset, vector_name(vector), problem);
}

constexpr const char* unreduced = "is past the modulus";
constexpr const char* repeated = "is written twice, or lies in a block that is written both in place and as a range";

}  // namespace

PartitionFiller::PartitionFiller(WritableSegments segments, const SegmentTag& tag, const PartitionShape& shape,
                                 const ScalarReader& reader)
    : shape_(shape), reader_(reader), writer_(std::move(segments), tag, shape) {
    for (const VectorId vector : layout::all_vectors) {
        slots_[static_cast<std::size_t>(vector)].resize(block_count(layout::vector_size(shape, vector)));
    }
}

std::uint64_t PartitionFiller::size_of(VectorId vector) const {
    if (vector == VectorId::c && shape_.form == VectorForm::packed) {
        fail(Fault::input, "a packed lease has no c. Leave it out, or ask for MILLRACE_VECTORS_PLAIN");
    }
    return layout::vector_size(shape_, vector);
}

void PartitionFiller::write(VectorId vector, std::uint64_t first, const std::byte* values, std::uint64_t count) {
    const std::uint64_t size = size_of(vector);
    if (first > size || count > size - first) {
        fail(Fault::input, "{} has {} values, so {} from index {} on do not fit", vector_name(vector), size, count,
             first);
    }
    if (count == 0) return;
    const std::uint64_t first_block = first / block_elements;
    parallel_for(block_count(first + count) - first_block, [&](std::size_t index) {
        const std::uint64_t block = first_block + index, start = block * block_elements;
        const std::uint64_t begin = std::max(start, first), end = std::min(start + block_elements, first + count);
        write_within(vector, block, begin - start, values + (begin - first) * sizeof(Scalar), end - begin);
    });
}

void PartitionFiller::write_within(VectorId vector, std::uint64_t block, std::uint32_t offset, const std::byte* values,
                                   std::uint32_t count) {
    const std::uint32_t size = block_size(size_of(vector), block);
    Slot& slot = slot_of(vector, block);
    std::unique_ptr<Gathered> whole;
    {
        const std::lock_guard lock(mutex_);
        if (slot.state != Slot::State::open) fail_at(vector, block, offset, repeated);
        if (count < size || slot.gathered) {
            if (!slot.gathered) slot.gathered = std::make_unique_for_overwrite<Gathered>();
            Gathered& part = *slot.gathered;
            for (std::uint32_t index = offset; index < offset + count; ++index) {
                if (part.present[index]) fail_at(vector, block, index, repeated);
            }
            for (std::uint32_t index = offset; index < offset + count; ++index) part.present[index] = true;
            std::memcpy(part.values + offset * sizeof(Scalar), values, count * sizeof(Scalar));
            part.count += count;
            if (part.count < size) return;
            whole = std::move(slot.gathered);
        }
        slot.state = Slot::State::claimed;
    }
    store(vector, block, whole ? whole->values : values);
    const std::lock_guard lock(mutex_);
    slot.state = Slot::State::stored;
}

void PartitionFiller::store(VectorId vector, std::uint64_t block, const std::byte* values) {
    if (shape_.form == VectorForm::plain) return convert(vector, block, values, writer_.place(vector, block));
    check_constant(vector, block, values);
    // On the heap, because the caller's thread may have a small stack.
    const auto builder = std::make_unique<BlockBuilder>(reader_.modulus());
    const auto bad = reader_.pack(values, block_size(size_of(vector), block), *builder);
    if (bad) fail_at(vector, block, *bad, unreduced);
    writer_.write(vector, block, *builder);
}

void PartitionFiller::convert(VectorId vector, std::uint64_t block, const std::byte* values,
                              std::span<Scalar> plain) const {
    check_constant(vector, block, values);
    if (const auto bad = reader_.convert(values, plain)) fail_at(vector, block, *bad, unreduced);
}

void PartitionFiller::check_constant(VectorId vector, std::uint64_t block, const std::byte* values) const {
    if (vector != VectorId::witness || block != 0) return;
    if (Scalar constant; reader_.convert(values, {&constant, 1}) || constant != Scalar{1}) {
        fail_at(vector, 0, 0, "is not 1. Are the values in the form that the lease's `scalars` names?");
    }
}

std::span<Scalar> PartitionFiller::lend_block(VectorId vector, std::uint64_t block) {
    const std::uint64_t size = size_of(vector);
    if (block >= block_count(size)) {
        fail(Fault::input, "{} has {} blocks, so none is number {}", vector_name(vector), block_count(size), block);
    }
    const std::lock_guard lock(mutex_);
    Slot& slot = slot_of(vector, block);
    if (slot.state != Slot::State::lent) {
        if (slot.state != Slot::State::open || slot.gathered) fail_at(vector, block, 0, repeated);
        slot.lent = writer_.place(vector, block).data();
        slot.state = Slot::State::lent;
    }
    return {slot.lent, block_size(size, block)};
}

SegmentUsage PartitionFiller::finish() {
    std::vector<std::pair<VectorId, std::uint64_t>> lent;
    for (const VectorId vector : layout::all_vectors) {
        for (std::uint64_t block = 0; block < block_count(layout::vector_size(shape_, vector)); ++block) {
            const Slot& slot = slot_of(vector, block);
            if (slot.state == Slot::State::lent) lent.emplace_back(vector, block);
            if (slot.state == Slot::State::claimed) fail_at(vector, block, 0, "begins a block whose write failed");
            if (slot.state != Slot::State::open) continue;
            std::uint32_t missing = 0;
            while (slot.gathered && slot.gathered->present[missing]) ++missing;
            fail_at(vector, block, missing, "was never written");
        }
    }
    parallel_for(lent.size(), [&](std::size_t index) {
        const auto [vector, block] = lent[index];
        Scalar* const values = slot_of(vector, block).lent;
        convert(vector, block, reinterpret_cast<const std::byte*>(values),
                {values, block_size(size_of(vector), block)});
    });
    return writer_.finish();
}

}  // namespace millrace::library
