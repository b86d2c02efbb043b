#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "common/os/descriptor.hpp"

namespace millrace {

/// An empty, growable memfd that only its holders can read. `label` shows in /proc.
Descriptor create_memory_file(const char* label);

/// Forbids every further change to a memory file, which must not be mapped for writing.
void freeze_memory_file(const Descriptor& file);
[[nodiscard]] bool is_frozen(const Descriptor& file);

/// A mapping of a memfd that cannot be resized. The memory vanishes with its last holder.
class SharedMemory {
public:
    enum class Access : std::uint8_t { read_only, read_write };

    /// Zeroed, sealed memory that is not yet mapped and has no pages.
    static Descriptor create(const char* label, std::uint64_t size_bytes);
    /// Like `create`, but reserved in the host's pool of huge pages if `huge_pages` allows it, the size is whole
    /// huge pages, and the pool has room on `node` (-1 for the caller's).
    static Descriptor create_segment(std::uint64_t size_bytes, int node, bool huge_pages);
    /// Allocates every missing page, so that a lack of memory is a `Fault::memory` now and not a SIGBUS later.
    static void allocate_pages(const Descriptor& file);
    /// `create`, then `allocate_pages`.
    static Descriptor allocate(const char* label, std::uint64_t size_bytes);

    /// Maps the whole of `file`, which must be sealed against resizing as `create` leaves it.
    SharedMemory(Descriptor file, Access access);
    SharedMemory(SharedMemory&&) noexcept;
    SharedMemory& operator=(SharedMemory&&) noexcept;
    ~SharedMemory();

    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
    /// Needs `Access::read_write`.
    [[nodiscard]] std::span<std::byte> writable_bytes() const;
    [[nodiscard]] const Descriptor& descriptor() const { return file_; }

    /// `allocate_pages`, with transparent huge pages where the host offers them. Needs `Access::read_write`.
    void allocate_huge_if_offered() const;

    /// Takes the pages out of this process's page tables. Their content stays.
    void drop_pages() const;

private:
    struct Region;

    Descriptor file_;
    Access access_;
    std::unique_ptr<Region> region_;
    std::span<std::byte> bytes_;
};

}  // namespace millrace
