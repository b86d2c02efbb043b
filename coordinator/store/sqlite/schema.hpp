#pragma once

#include "coordinator/store/database.hpp"

namespace millrace::store::sqlite {

/// Makes the tables in an empty database, or brings an older one's up to date. Throws, changing nothing, if the
/// database is another program's or a later release's.
void open_schema(Database& database);

}  // namespace millrace::store::sqlite
