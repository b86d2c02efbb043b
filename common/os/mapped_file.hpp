#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "common/os/descriptor.hpp"

namespace millrace {

/// What tells one version of a file from another without reading it.
struct FileStamp {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size_bytes = 0;
    std::int64_t modified_ns = 0;

    static FileStamp of(const Descriptor& file);

    friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

/// Opens a file that can be mapped and passed to another process. A pipe or a terminal is first read to its end,
/// into memory. A missing, unreadable or empty file and a directory are `Fault::input`.
Descriptor open_input(const std::string& path);

/// A whole file, mapped for reading. Moving it keeps the bytes where they are.
///
/// If the file is truncated meanwhile, the lost part reads as zeros instead of raising SIGBUS. So bytes may change
/// between two reads: check a value and use that same copy, and call `check_unchanged` before trusting a result.
class MappedFile {
public:
    /// Maps `open_input(path)`.
    explicit MappedFile(const std::string& path);
    /// `file` must be a regular file or a memfd, so this never waits. `name` is for messages.
    MappedFile(Descriptor file, std::string name);
    MappedFile(MappedFile&&) noexcept;
    MappedFile& operator=(MappedFile&&) noexcept;
    ~MappedFile();

    /// Never empty.
    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
    /// The name for messages, with control characters escaped.
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Descriptor& descriptor() const { return file_; }
    /// The stamp at the time that the file was mapped.
    [[nodiscard]] const FileStamp& stamp() const { return stamp_; }

    /// Takes the pages that lie wholly inside `part` out of this process's memory; they can still be read. Bytes
    /// outside the file are ignored. Thread-safe.
    void drop_pages(std::span<const std::byte> part) const;

    /// Whether the open file was written or truncated since it was mapped. Renaming another over it is no change.
    [[nodiscard]] bool changed() const;
    /// Throws `Fault::input` if `changed()`.
    void check_unchanged() const;

private:
    class Mapping;

    Descriptor file_;
    std::string name_;
    FileStamp stamp_;
    std::unique_ptr<Mapping> mapping_;
    std::span<const std::byte> bytes_;
};

}  // namespace millrace
