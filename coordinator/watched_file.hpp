#pragma once

#include <filesystem>

#include "common/os/mapped_file.hpp"
#include "common/protocol/channel.hpp"

namespace millrace::coordinator {

/// A client's file that the cluster keeps open, with what it looked like when it came.
class WatchedFile {
public:
    explicit WatchedFile(const MappedFile& file);

    [[nodiscard]] const protocol::SharedDescriptor& descriptor() const { return descriptor_; }
    [[nodiscard]] const std::string& name() const { return name_; }

    [[nodiscard]] const FileStamp& stamp() const { return stamp_; }

    /// Whether the open file has been written or truncated, so that it can no longer be read as it was.
    [[nodiscard]] bool rewritten() const { return FileStamp::of(*descriptor_) != stamp_; }
    /// Whether its path now names another file. Deleting it or moving it away is neither.
    [[nodiscard]] bool replaced() const;

private:
    protocol::SharedDescriptor descriptor_;
    std::string name_;
    FileStamp stamp_;
    /// Empty if it had no path that this process can see.
    std::filesystem::path path_;
};

}  // namespace millrace::coordinator
