#pragma once

#include <atomic>
#include <mutex>

#include "common/formats/format_table.hpp"
#include "common/os/page.hpp"

namespace millrace {

/// The file that a key is decoded into. It is written by system call, so a full disk is a `Fault::memory`. Thread-safe.
class DecodedOutput {
public:
    /// Allocates the file first, so that a lack of room shows before the work. With a null `out`, nothing is written.
    DecodedOutput(const MappedFile& key, const Descriptor* out, std::uint64_t size_bytes, std::uint64_t point_bytes,
                  const DecodeProgress& progress);

    template <class T>
    void store(std::span<const T> values, std::uint64_t offset) const {
        if (out_ != nullptr && !write_fully_at(out_->get(), std::as_bytes(values), offset)) fail_to_write();
    }
    /// Counts that many of the `point_bytes` as done.
    void advance(std::uint64_t bytes);

    /// The next page boundary after an array.
    template <class T>
    static std::uint64_t after(std::uint64_t offset, std::uint64_t count) {
        return (offset + count * sizeof(T) + page_bytes - 1) / page_bytes * page_bytes;
    }

private:
    [[noreturn]] void fail_to_write() const;

    const MappedFile& key_;
    const Descriptor* out_;
    std::uint64_t size_bytes_, point_bytes_;
    const DecodeProgress& progress_;
    std::atomic<std::uint64_t> done_bytes_ = 0;
    std::atomic<unsigned> reported_percent_ = 0;
    std::mutex mutex_;
};

}  // namespace millrace
