#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace millrace {

/// Owns precomputed tables, within a limit such as the memory that the back end has been lent. Keys hold them weakly,
/// so tables can go at any time; a sum that is using them keeps them until it ends. Thread-safe.
class TableStore {
public:
    /// Drops the newest tables until the rest fit.
    void set_limit(std::uint64_t bytes);
    [[nodiscard]] std::uint64_t free_bytes() const;

    /// Keeps `tables` if they still fit, and says so. Runs `fill`, unless it is empty, on threads that use only CPU
    /// time which nobody else wants.
    bool add(const void* owner, std::uint64_t bytes, std::shared_ptr<void> tables,
             const std::function<void(const std::stop_token&)>& fill);

    /// Returns once nothing is filling the owner's tables.
    void remove(const void* owner);

private:
    struct Entry {
        const void* owner;
        std::uint64_t bytes;
        std::shared_ptr<void> tables;
        /// Last, so that they are joined before the tables go.
        std::vector<std::jthread> fillers;

        ~Entry();
    };

    /// Fillers may be slow to end on a busy host, so they are joined under this lock and not the next, which proofs
    /// take.
    std::mutex drop_mutex_;
    mutable std::mutex mutex_;
    std::uint64_t limit_bytes_ = 0, used_bytes_ = 0;
    std::vector<std::unique_ptr<Entry>> entries_;
};

}  // namespace millrace
