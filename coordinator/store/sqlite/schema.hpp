#pragma once

#include "coordinator/store/database.hpp"

namespace millrace::store::sqlite {

/// What the files beside a database say that it must hold.
struct Evidence {
    /// Whether there are inputs or circuits' files.
    bool has_files = false;
    /// From `CommitCount`.
    std::int64_t commits = 0;
};

/// Makes the tables in an empty database, or brings an older one's up to date. Throws, changing nothing, if the
/// database is another program's or a later release's, or has lost part of what it held.
void open_schema(Database& database, const Evidence& evidence);

}  // namespace millrace::store::sqlite
