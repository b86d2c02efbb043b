#include "gpu_worker/cpu/table_store.hpp"

#include <sched.h>

#include <algorithm>

#include "common/parallel/parallel.hpp"

namespace millrace {

// Told first, the fillers all wind down together.
TableStore::Entry::~Entry() {
    for (std::jthread& filler : fillers) filler.request_stop();
}

void TableStore::set_limit(std::uint64_t bytes) {
    const std::lock_guard dropping(drop_mutex_);
    std::vector<std::unique_ptr<Entry>> dropped;
    const std::lock_guard lock(mutex_);
    for (limit_bytes_ = bytes; used_bytes_ > limit_bytes_; entries_.pop_back()) {
        used_bytes_ -= dropped.emplace_back(std::move(entries_.back()))->bytes;
    }
}

std::uint64_t TableStore::free_bytes() const {
    const std::lock_guard lock(mutex_);
    return limit_bytes_ - used_bytes_;
}

bool TableStore::add(const void* owner, std::uint64_t bytes, std::shared_ptr<void> tables,
                     const std::function<void(const std::stop_token&)>& fill) {
    const std::lock_guard lock(mutex_);
    if (bytes > limit_bytes_ - used_bytes_) return false;
    std::unique_ptr<Entry> entry(new Entry{owner, bytes, std::move(tables), {}});
    for (unsigned i = 0; fill && i < thread_count(); ++i) {
        entry->fillers.emplace_back([fill](const std::stop_token& stop) {
            const sched_param no_priority{};
            sched_setscheduler(0, SCHED_IDLE, &no_priority);
            try {
                fill(stop);
            } catch (
                const std::exception&) {  // Memory has run out. The tables never become ready, and sums do without.
            }
        });
    }
    entries_.push_back(std::move(entry));
    used_bytes_ += bytes;
    return true;
}

void TableStore::remove(const void* owner) {
    const std::lock_guard dropping(drop_mutex_);
    std::unique_ptr<Entry> dropped;
    const std::lock_guard lock(mutex_);
    const auto entry = std::find_if(entries_.begin(), entries_.end(), [&](const auto& e) { return e->owner == owner; });
    if (entry == entries_.end()) return;
    dropped = std::move(*entry);
    used_bytes_ -= dropped->bytes;
    entries_.erase(entry);
}

}  // namespace millrace
