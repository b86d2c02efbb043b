#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// Appends to an open file that someone else owns, without a buffer.
struct Appender {
    const Descriptor& file;
    /// For messages.
    std::string name;

    void write(std::span<const std::byte> bytes) const;
    void write(std::string_view text) const { write(std::as_bytes(std::span(text))); }
};

/// A file that appears whole or not at all. Until `commit` it has no name, so nothing is left if the process dies;
/// on a file system without O_TMPFILE it has a hidden name, which only a kill can leave behind.
///
/// A symbolic link is followed, and a replaced file's permissions are kept. "-" is standard output. What cannot be
/// replaced (/dev/stdout, a FIFO, a device, a file that is a mount point) gets its bytes at `commit`.
class OutputFile {
public:
    /// With `owner`, the file's mode is always 0600, whatever the mode of the file that it replaces.
    enum class Readers : std::uint8_t { as_usual, owner };

    /// Throws `Fault::input` if `path` cannot be written, so construct it before the work.
    explicit OutputFile(const std::string& path, Readers readers = Readers::as_usual);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    /// Throw `Fault::input` if committing would destroy an input, or another output.
    void check_distinct_from(const FileStamp& input) const;
    void check_distinct_from(const OutputFile& other) const;

    /// Appends, unbuffered.
    void write(std::span<const std::byte> bytes);
    void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

    operator Appender() { return {content_, name_}; }

    /// For another process to append through.
    [[nodiscard]] const Descriptor& descriptor() const { return content_; }

    void commit() { commit_all({this}); }
    /// All of the files appear, or none does and what they would have replaced stays.
    static void commit_all(const std::vector<OutputFile*>& files);

private:
    enum class Placed { not_yet, as_new, by_exchange, for_good };

    void open_replacement(Readers readers);
    void copy_to_stream();
    void place();
    void take_back() noexcept;
    void remove_hidden_name() noexcept;

    std::string name_;    ///< For messages.
    std::string target_;  ///< Absolute, with links resolved.
    Descriptor content_;
    bool is_stream_ = false;
    Descriptor inherited_stream_;
    std::string hidden_name_;
    Placed placed_ = Placed::not_yet;
};

}  // namespace millrace
