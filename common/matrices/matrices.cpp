#include "common/matrices/matrices.hpp"

#include <algorithm>

#include "common/base/unaligned_span.hpp"
#include "common/matrices/matrix_layout.hpp"
#include "common/os/shared_memory.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

void require(bool condition, const char* problem) {
    if (!condition) fail(Fault::system, "the circuit's matrices are damaged: {}", problem);
}

template <class T>
std::span<const T> array_at(const MappedFile& file, std::uint64_t offset, std::uint64_t count) {
    return {reinterpret_cast<const T*>(file.bytes().data() + offset), count};
}

}  // namespace

Matrices::Matrices(Descriptor file) : file_(std::move(file), "the circuit's matrices") {
    // Frozen bytes stay as they were checked, so synthesis follows their indices unchecked.
    require(is_frozen(file_.descriptor()), "they can still be changed");
    require(size_bytes() >= sizeof(MatrixLayout), "they have no header");
    const MatrixLayout layout = UnalignedSpan<MatrixLayout>(file_.bytes().data(), 1)[0];
    key_ = layout.key;
    require(layout.magic == MatrixLayout::current_magic, "their layout has another version");
    require(key_.curve == CurveId::bn254 || key_.curve == CurveId::bls12_381, "their curve is unknown");
    require(std::max({layout.rows, layout.coefficients, key_.matrix_entries}) < size_bytes() &&
                layout.size_bytes() == size_bytes() && layout.rows > 0 && layout.rows <= key_.domain_size,
            "their counts do not match their size");

    line_starts_ = array_at<std::uint32_t>(file_, MatrixLayout::line_starts_offset(), layout.line_start_count());
    entries_ = array_at<Entry>(file_, layout.entries_offset(), key_.matrix_entries);
    coefficients_ = array_at<Coefficient>(file_, layout.coefficients_offset(), layout.coefficients);
    small_coefficients_ = array_at<std::int64_t>(file_, layout.small_coefficients_offset(), layout.coefficients);
    check_indices();
}

void Matrices::check_indices() const {
    constexpr std::size_t grain = 1 << 16;
    require(line_starts_.front() == 0 && line_starts_.back() == entries_.size(), "their lines miss some entries");
    parallel_ranges(line_starts_.size() - 1, grain, [&](std::size_t begin, std::size_t end) {
        require(std::is_sorted(line_starts_.data() + begin, line_starts_.data() + end + 1), "their lines overlap");
    });
    parallel_ranges(entries_.size(), grain, [&](std::size_t begin, std::size_t end) {
        Entry largest{};
        for (const Entry& entry : entries_.subspan(begin, end - begin)) {
            largest = {std::max(largest.wire, entry.wire), std::max(largest.coefficient, entry.coefficient)};
        }
        require(largest.wire < key_.wires && largest.coefficient < coefficients_.size(), "an index is out of bounds");
    });
}

}  // namespace millrace
