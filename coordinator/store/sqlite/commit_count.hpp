#pragma once

#include <string>

#include "common/os/descriptor.hpp"

namespace millrace::store::sqlite {

/// Counts a database's commits, in a file beside it. A database that has lost its write-ahead log is consistent but out
/// of date, and only this count shows it.
///
/// The count is written after each commit and never flushed. So a power cut can leave it too low, which is harmless,
/// but never too high.
class CommitCount {
public:
    explicit CommitCount(const std::string& database_path);

    /// 0 if the file is new or damaged.
    [[nodiscard]] std::int64_t read() const;
    /// It cannot fail: a full disk only leaves the count low.
    void write(std::int64_t commits) const;

private:
    Descriptor file_;
};

}  // namespace millrace::store::sqlite
