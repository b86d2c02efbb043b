#include "gpu_worker/key_cache.hpp"

#include <algorithm>

namespace millrace::gpu_worker {

using protocol::CircuitId;

std::shared_ptr<LoadedKey> KeyCache::take(CircuitId circuit, const Load& load) {
    if (auto key = find(circuit)) return key;
    const std::lock_guard changing(changing_);
    for (;;) {
        if (auto key = find(circuit)) return key;
        try {
            auto loaded = load();
            const std::lock_guard lock(mutex_);
            entries_[circuit].key = std::move(loaded);
        } catch (const Error& error) {
            if (error.fault() != Fault::memory || when_full_ == WhenFull::refuse) throw;
            const std::optional<CircuitId> victim = choose_victim();
            if (!victim) throw;
            remove(*victim);
            if (on_evicted_) on_evicted_(*victim);
        }
    }
}

void KeyCache::drop(CircuitId circuit) {
    const std::lock_guard changing(changing_);
    remove(circuit);
}

std::shared_ptr<LoadedKey> KeyCache::find(CircuitId circuit) {
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(circuit);
    if (found == entries_.end() || found->second.leaving) return nullptr;
    Entry& entry = found->second;
    ++entry.users;
    entry.last_use = ++uses_;
    lock.unlock();
    return {entry.key.get(), [this, &entry](LoadedKey*) {
                const std::lock_guard returning(mutex_);
                --entry.users;
                returned_.notify_all();
            }};
}

std::optional<CircuitId> KeyCache::choose_victim() {
    const std::lock_guard lock(mutex_);
    if (entries_.empty()) return std::nullopt;
    const auto rank = [](const auto& entry) { return std::pair(entry.second.users > 0, entry.second.last_use); };
    return std::min_element(entries_.begin(), entries_.end(),
                            [&](const auto& left, const auto& right) { return rank(left) < rank(right); })
        ->first;
}

void KeyCache::remove(CircuitId circuit) {
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(circuit);
    if (found == entries_.end()) return;
    // New partitions now queue to load it again, so a stream of them cannot keep it here.
    found->second.leaving = true;
    returned_.wait(lock, [&] { return found->second.users == 0; });
    const auto removed = entries_.extract(found);
    lock.unlock();  // Freeing waits for the device.
}

}  // namespace millrace::gpu_worker
