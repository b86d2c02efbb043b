#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "common/base/units.hpp"
#include "common/storage/private_folder.hpp"

namespace millrace {

/// Holds answers until their readers have taken them: a fixed amount in memory, and the rest in one file with no name.
/// So a slow reader takes no memory from the others, and nobody waits for it. Thread-safe. Keep it in a `shared_ptr`.
class Spool : public std::enable_shared_from_this<Spool> {
public:
    static constexpr std::uint64_t piece_bytes = 64 * kibibyte, default_memory_bytes = 16 * mebibyte;

    /// One answer. Dropping it gives its room back.
    class Entry {
    public:
        explicit Entry(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}
        Entry(const Entry&) = delete;
        Entry& operator=(const Entry&) = delete;
        ~Entry();

        [[nodiscard]] std::uint64_t size_bytes() const { return size_bytes_; }
        /// Up to `piece_bytes`, from `offset` on.
        [[nodiscard]] std::string piece_at(std::uint64_t offset) const;

    private:
        friend Spool;

        std::shared_ptr<Spool> spool_;
        std::uint64_t size_bytes_ = 0;
        /// Unset if the bytes are in memory.
        std::optional<std::uint64_t> file_offset_;
        std::string bytes_;
    };

    /// With no folder, everything stays in memory.
    explicit Spool(const PrivateFolder* folder, std::uint64_t memory_bytes = default_memory_bytes)
        : folder_(folder), memory_bytes_(memory_bytes) {}

    /// Throws if neither memory nor the disk has room. When the disk is full, unused memory takes any one answer.
    std::unique_ptr<const Entry> hold(std::string bytes);

private:
    /// Returns null if more than `limit_bytes` would then be in memory.
    std::unique_ptr<Entry> hold_in_memory(std::string& bytes, std::uint64_t limit_bytes);
    std::unique_ptr<Entry> hold_in_file(std::string_view bytes);
    std::uint64_t reserve_in_file(std::uint64_t size_bytes);
    void release(const Entry& entry);

    const PrivateFolder* folder_;
    const std::uint64_t memory_bytes_;
    std::mutex mutex_;
    std::uint64_t used_memory_bytes_ = 0;
    /// The size of each entry in the file, by its offset.
    std::map<std::uint64_t, std::uint64_t> extents_;
    /// Open while there is an extent, so the owner of one may use it without the lock.
    Descriptor file_;
};

}  // namespace millrace
