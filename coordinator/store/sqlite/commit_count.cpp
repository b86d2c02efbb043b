#include "coordinator/store/sqlite/commit_count.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

namespace millrace::store::sqlite {

/// The count, and then its complement.
using StoredCount = std::array<std::int64_t, 2>;

CommitCount::CommitCount(const std::string& database_path)
    : file_(::open((database_path + "-commits").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (!file_ && errno != ENOSPC && errno != EDQUOT)
        fail_with_errno(Fault::system, "open", printable(database_path) + "-commits");
}

std::int64_t CommitCount::read() const {
    StoredCount stored{};
    return ::pread(file_.get(), &stored, sizeof(stored), 0) > 0 && stored[0] == ~stored[1] ? stored[0] : 0;
}

void CommitCount::write(std::int64_t commits) const {
    const StoredCount stored{commits, ~commits};
    static_cast<void>(write_fully_at(file_.get(), std::as_bytes(std::span(stored)), 0));
}

}  // namespace millrace::store::sqlite
