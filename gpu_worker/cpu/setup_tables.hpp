#pragma once

#include <array>
#include <bit>
#include <optional>

#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/prefix_table.hpp"
#include "gpu_worker/cpu/table_store.hpp"

namespace millrace {

/// Decides which tables a setup has, from the batches that it sees. Lengths are classed by the next power of two, and
/// each class may get a table from either store. Thread-safe.
template <class F>
class SetupTables {
public:
    /// The arguments must outlive it. A setup of slices has tables of all its points, or none.
    SetupTables(std::span<const Affine<F>> points, TableStore& own, TableStore& lent, std::uint32_t slice_points = 0)
        : points_(points), slice_points_(slice_points), own_(own), lent_(lent) {}

    ~SetupTables() {
        for (const LengthClass& lengths : classes_) {
            own_.remove(&lengths);
            lent_.remove(&lengths);
        }
    }

    /// The tables that are ready. First it fills any that would by now have saved what it costs, this batch included,
    /// so that it never spends more than twice what foresight would.
    PrefixTables<F> prepare_for(std::span<const PolynomialShape> polynomials) {
        const std::lock_guard lock(mutex_);
        // The longest first, as their table may serve the others too.
        for (unsigned log = max_log_points + 1; log-- > 0;) {
            LengthClass& lengths = classes_[log];
            const std::optional<TableShape> shape = choose(log, own_.free_bytes(), max_own_every_bit_bytes);
            if (!shape || !lengths.own.expired()) continue;
            lengths.forgone += saving(polynomials, log, *shape);
            if (lengths.forgone < shape->cost_to_fill()) continue;
            lengths.forgone = 0;
            if (const auto table = add(own_, lengths, *shape, false)) {
                lengths.own = table;
                parallel_for(thread_count(), [&](std::size_t) { table->fill(points_, {}); });
            }
        }
        return ready_tables();
    }

    /// Starts on the tables that would speed up such a batch, in the background, as far as memory has been lent.
    void learn_from(std::span<const PolynomialShape> polynomials) {
        const std::lock_guard lock(mutex_);
        for (unsigned log = max_log_points + 1; log-- > 0;) {
            LengthClass& lengths = classes_[log];
            if (const auto table = lengths.lent.lock()) {
                if (table->ready()) continue;
                return;  // One at a time: it may serve the shorter classes.
            }
            const std::optional<TableShape> shape = choose(log, lent_.free_bytes(), max_lent_every_bit_bytes);
            if (!shape) continue;
            lengths.forgone_without_loan += saving(polynomials, log, *shape);
            if (lengths.forgone_without_loan < min_saving_for_loan) continue;
            lengths.forgone_without_loan = 0;
            lengths.lent = add(lent_, lengths, *shape, true);
            return;
        }
    }

private:
    /// Beyond this, windows are as wide without a table as a core's cache allows, and one would save under a tenth.
    static constexpr unsigned max_log_points = 18;
    static constexpr std::uint64_t max_own_every_bit_bytes = 8 << 20, max_lent_every_bit_bytes = 200 << 20;
    /// Less is not worth starting threads for.
    static constexpr double min_saving_for_loan = 8192;

    struct LengthClass {
        std::weak_ptr<PrefixTable<F>> own, lent;
        /// What a table from either store would have saved so far.
        double forgone = 0, forgone_without_loan = 0;
    };

    static std::uint64_t bytes_of(const TableShape& shape) {
        return HostMemory::footprint_bytes(shape.multiples() * sizeof(Affine<F>));
    }

    /// Every bit costs no more to fill than fixed windows, and only memory speaks against it.
    [[nodiscard]] std::optional<TableShape> choose(unsigned log, std::uint64_t room_bytes,
                                                   std::uint64_t every_bit_bytes) const {
        if ((std::size_t{1} << log) / 2 >= points_.size()) return std::nullopt;
        const auto count = static_cast<std::uint32_t>(std::min(points_.size(), std::size_t{1} << log));
        TableShape sliding = TableShape::with_every_bit(count), fixed = TableShape::with_fixed_windows(count);
        if (slice_points_ > 0) {
            if (count != std::bit_ceil(slice_points_)) return std::nullopt;
            sliding.points = fixed.points = points_.size();
        }
        if (bytes_of(sliding) <= std::min(room_bytes, every_bit_bytes)) return sliding;
        return bytes_of(fixed) <= room_bytes ? std::optional(fixed) : std::nullopt;
    }

    /// What one more table would save on the polynomials of its class.
    [[nodiscard]] double saving(std::span<const PolynomialShape> polynomials, unsigned log, TableShape shape) const {
        const std::vector<TableShape> ready = shapes_of(ready_tables());
        double saved = 0;
        for (const PolynomialShape& polynomial : polynomials) {
            if (polynomial.terms == 0 || std::bit_width(polynomial.length - 1) != log) continue;
            saved += std::max(0.0, best_method(polynomial, ready).cost - best_method(polynomial, {&shape, 1}).cost);
        }
        return saved;
    }

    [[nodiscard]] PrefixTables<F> ready_tables() const {
        PrefixTables<F> tables;
        for (const LengthClass& lengths : classes_) {
            for (const auto& table : {lengths.own.lock(), lengths.lent.lock()}) {
                if (table && table->ready()) tables.push_back(table);
            }
        }
        return tables;
    }

    /// Null if there is no room after all.
    std::shared_ptr<PrefixTable<F>> add(TableStore& store, const LengthClass& owner, TableShape shape,
                                        bool fill_in_background) {
        try {
            const auto table = std::make_shared<PrefixTable<F>>(shape);
            std::function<void(const std::stop_token&)> fill;
            if (fill_in_background) {
                fill = [this, filled = table.get()](const std::stop_token& stop) { filled->fill(points_, stop); };
            }
            return store.add(&owner, bytes_of(shape), table, fill) ? table : nullptr;
        } catch (const std::exception&) {  // The host refused memory or a thread. The batch needs neither.
            return nullptr;
        }
    }

    std::span<const Affine<F>> points_;
    std::uint32_t slice_points_;
    TableStore &own_, &lent_;
    std::mutex mutex_;
    std::array<LengthClass, max_log_points + 1> classes_;
};

}  // namespace millrace
