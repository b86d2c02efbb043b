#pragma once

#include <cstdint>
#include <string>

#include "common/os/descriptor.hpp"

namespace millrace {

/// Where a file lay when it was read, and what it looked like. Unlike a `FileStamp`, this outlasts a reboot.
struct FileOrigin {
    /// Absolute, or empty if the file had no path.
    std::string path;
    std::uint64_t size_bytes = 0;
    std::int64_t modified_ns = 0;

    /// The path is `given_path` if that leads to the file, since a link in it may later lead to another.
    static FileOrigin of(const Descriptor& file, const std::string& given_path);
    /// Whether the path leads to a file with another size or time. One that is gone, or hidden from this process, has
    /// not changed.
    [[nodiscard]] bool has_changed() const;
};

}  // namespace millrace
