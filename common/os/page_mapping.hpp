#pragma once

#include "common/os/descriptor.hpp"

namespace millrace {

/// A private memory mapping. Dropping it unmaps the pages.
class PageMapping {
public:
    PageMapping() = default;
    PageMapping(PageMapping&& other) noexcept { *this = std::move(other); }
    PageMapping& operator=(PageMapping&& other) noexcept;
    ~PageMapping();

    /// At least `size_bytes` of zeros, in huge pages if the size is large and the host offers them.
    static PageMapping zeroed(std::uint64_t size_bytes);
    /// Maps a file of machine code. This works even where a service may not make writable memory executable.
    static PageMapping executable(const Descriptor& file, std::uint64_t size_bytes);

    [[nodiscard]] std::byte* data() const { return data_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// Adds zeros to a `zeroed` mapping, which may move. False if the host has no room.
    [[nodiscard]] bool grow_to(std::uint64_t size_bytes) noexcept;

private:
    PageMapping(void* data, std::uint64_t size) : data_(static_cast<std::byte*>(data)), size_(size) {}

    std::byte* data_ = nullptr;
    std::uint64_t size_ = 0;
};

}  // namespace millrace
