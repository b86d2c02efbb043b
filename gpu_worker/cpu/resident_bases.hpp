#pragma once

#include "gpu_worker/cpu/msm_tables.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"
#include "gpu_worker/cpu/table_store.hpp"

namespace millrace {

/// Bases that gain tables in the background once they have been used, if the store has room.
template <class F>
class ResidentBases : public Bases<F> {
public:
    ResidentBases(TableStore& store, Bases<F> bases) : Bases<F>(std::move(bases)), store_(store) {}

    ~ResidentBases() { store_.remove(this); }

    /// Null until they are ready.
    std::shared_ptr<const MsmTables<F>> tables() {
        const std::lock_guard lock(mutex_);
        const auto tables = tables_.lock();
        return tables && tables->ready() ? tables : nullptr;
    }

    [[nodiscard]] bool is_building() const {
        const std::lock_guard lock(mutex_);
        const auto tables = tables_.lock();
        return tables && !tables->ready() && !tables->abandoned();
    }

    /// Starts on tables for scalars like these, unless there are some.
    void learn_from(const ScalarTable& scalars) {
        const std::lock_guard lock(mutex_);
        const std::uint64_t room = store_.free_bytes();
        if (!tables_.expired() || room <= 2 * room_without_use_) return;
        try {
            TablePlan plan = plan_tables(this->scalar_of(), scalars.bit_lengths, sizeof(Affine<F>), room);
            room_without_use_ = plan.empty() ? room : 0;
            if (plan.empty()) return;
            const std::uint64_t bytes = plan.bytes(sizeof(Affine<F>));
            const auto tables = std::make_shared<MsmTables<F>>(std::move(plan));
            store_.add(this, bytes, tables,
                       [this, filled = tables.get()](const std::stop_token& stop) { filled->fill(*this, stop); });
            tables_ = tables;
        } catch (const std::exception&) {  // The host refused memory or a thread. The proof needs neither.
            room_without_use_ = room;
        }
    }

private:
    TableStore& store_;
    mutable std::mutex mutex_;
    std::weak_ptr<MsmTables<F>> tables_;
    /// So much room was of no use last time. Planning again waits for twice that.
    std::uint64_t room_without_use_ = 0;
};

}  // namespace millrace
