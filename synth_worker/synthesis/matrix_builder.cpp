#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <optional>

#include "common/formats/snarkjs/zkey.hpp"
#include "common/os/shared_memory.hpp"
#include "common/parallel/parallel.hpp"
#include "synth_worker/synthesis/dictionary.hpp"
#include "synth_worker/synthesis/matrix_output.hpp"

namespace millrace {
namespace {

/// A task's entries: 64 KiB of output, which stays in the cache and below malloc's threshold for fresh pages.
constexpr std::size_t chunk_entries = 8192;
/// The key's pages are dropped this many chunks at a time, since each drop interrupts every other thread.
constexpr std::size_t chunks_per_drop = 16;

struct CheckedEntry {
    std::uint64_t line;
    std::uint32_t wire;
    Scalar coefficient;  ///< As stored, and not yet checked.
};

class KeyEntries {
public:
    explicit KeyEntries(const MappedFile& file)
        : file_(file), header_(read_key_header(file)), entries_(read_key_entries(file)) {
        header_.matrix_entries = entries_.size();
    }

    [[nodiscard]] const KeyHeader& header() const { return header_; }
    [[nodiscard]] const std::string& name() const { return file_.name(); }
    [[nodiscard]] std::size_t size() const { return entries_.size(); }

    [[gnu::always_inline]] CheckedEntry operator[](std::size_t index) const {
        const std::byte* stored = entries_.bytes().data() + index * sizeof(ZkeyEntry);
        const UnalignedSpan<std::uint32_t> words(stored, 3);
        const std::uint32_t matrix = words[0], row = words[1], wire = words[2];
        if (matrix > 1 || row >= header_.domain_size || wire >= header_.wires) refuse(index);
        return {2 * std::uint64_t{row} + matrix, wire,
                UnalignedSpan<Scalar>(stored + offsetof(ZkeyEntry, coefficient), 1)[0]};
    }

    void drop_pages(std::size_t begin, std::size_t end) const {
        file_.drop_pages(entries_.subspan(begin, end - begin).bytes());
    }

private:
    [[noreturn, gnu::noinline]] void refuse(std::size_t index) const {
        fail(Fault::input, "{} is damaged: entry {} of its coefficient section lies outside the matrices", name(),
             index);
    }

    const MappedFile& file_;
    KeyHeader header_;
    UnalignedSpan<ZkeyEntry> entries_;
};

/// Builds the file in one parallel pass over entries that come in the order of their lines, as snarkjs writes them.
/// `Order` maps a position to an entry's index.
template <class Order>
class OrderedBuilder {
public:
    OrderedBuilder(const KeyEntries& entries, Order order)
        : entries_(entries), order_(order), last_line_(at(entries.size() - 1).line) {
        layout_.key = entries.header();
        layout_.rows = last_line_ / 2 + 1;
    }

    /// Nothing, if the entries turn out not to be in order.
    std::optional<Descriptor> build() {
        parallel_ranges(entries_.size(), chunk_entries, [&](std::size_t begin, std::size_t end) {
            if (in_order_ && !encode_chunk(begin, end)) in_order_ = false;
            if (end % (chunks_per_drop * chunk_entries) == 0) drop_behind(end);
        });
        entries_.drop_pages(0, entries_.size());
        if (!in_order_) return std::nullopt;

        finish_matrices(output_, layout_, dictionary_.values(), entries_.name());
        return std::move(output_);
    }

private:
    [[nodiscard, gnu::always_inline]] CheckedEntry at(std::size_t position) const { return entries_[order_(position)]; }

    /// Reaches back twice as far as it must, for the pages that slower threads have brought back since.
    void drop_behind(std::size_t end) const {
        entries_.drop_pages(end - std::min(end, 2 * chunks_per_drop * chunk_entries), end);
    }

    /// A chunk stores its entries, and the starts of the lines after its predecessor's last one up to its own.
    bool encode_chunk(std::size_t begin, std::size_t end) {
        const std::uint64_t first_line = begin == 0 ? 0 : at(begin - 1).line + 1;
        const std::uint64_t last_line = at(end - 1).line;
        if (last_line + 1 < first_line || last_line > last_line_) return false;

        // Slot k is the start of line `first_line + k`: the end of the last entry on any earlier line.
        std::vector<std::uint32_t> starts(last_line + 2 - first_line, static_cast<std::uint32_t>(begin));
        std::vector<Matrices::Entry> encoded(end - begin);
        Dictionary local;
        std::uint64_t previous_slot = 0;
        for (std::size_t position = begin; position < end; ++position) {
            const CheckedEntry entry = at(position);
            const std::uint64_t slot = entry.line + 1 - first_line;  // Wraps for an earlier line.
            if (slot < previous_slot || slot >= starts.size()) return false;
            previous_slot = slot;
            starts[slot] = static_cast<std::uint32_t>(position + 1);
            encoded[position - begin] = {entry.wire, local.index_of(entry.coefficient)};
        }
        for (std::size_t slot = 1; slot < starts.size(); ++slot)
            starts[slot] = std::max(starts[slot], starts[slot - 1]);
        // The line after the chunk's last one is the next chunk's to start, if there is a next chunk.
        starts.resize(end == entries_.size() ? layout_.line_start_count() - first_line : starts.size() - 1,
                      static_cast<std::uint32_t>(end));

        const std::vector<std::uint32_t> shared_index = merge(local);
        for (Matrices::Entry& entry : encoded) entry.coefficient = shared_index[entry.coefficient];
        store_in_matrices<std::uint32_t>(output_, MatrixLayout::line_starts_offset() + first_line * sizeof(starts[0]),
                                         starts);
        store_in_matrices<Matrices::Entry>(output_, layout_.entries_offset() + begin * sizeof(encoded[0]), encoded);
        return true;
    }

    std::vector<std::uint32_t> merge(const Dictionary& local) {
        std::vector<std::uint32_t> shared_index(local.values().size());
        const std::lock_guard lock(dictionary_mutex_);
        for (std::size_t i = 0; i < shared_index.size(); ++i) shared_index[i] = dictionary_.index_of(local.values()[i]);
        return shared_index;
    }

    const KeyEntries& entries_;
    Order order_;
    std::uint64_t last_line_;
    MatrixLayout layout_;
    Descriptor output_ = create_memory_file("millrace-matrices");
    std::atomic<bool> in_order_ = true;
    std::mutex dictionary_mutex_;
    Dictionary dictionary_;
};

/// A counting sort of the entries' indices.
std::vector<std::uint32_t> order_by_line(const KeyEntries& entries) {
    std::vector<std::uint32_t> next(2 * entries.header().domain_size + 1);
    for (std::size_t index = 0; index < entries.size(); ++index) ++next[entries[index].line + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<std::uint32_t> order(entries.size());
    // `at`, because the file may have changed since it was counted.
    for (std::uint32_t index = 0; index < order.size(); ++index) order.at(next[entries[index].line]++) = index;
    return order;
}

}  // namespace

Descriptor build_matrices(const MappedFile& key) {
    const KeyEntries entries(key);
    std::optional<Descriptor> built = OrderedBuilder(entries, [](std::size_t position) { return position; }).build();
    if (!built) {
        key.check_unchanged();
        const std::vector<std::uint32_t> order = order_by_line(entries);
        built = OrderedBuilder(entries, [&](std::size_t position) { return order[position]; }).build();
    }
    key.check_unchanged();
    if (!built) fail(Fault::input, "{} was changed while it was in use", key.name());
    return std::move(*built);
}

}  // namespace millrace
