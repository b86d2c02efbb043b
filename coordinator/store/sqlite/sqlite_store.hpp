#pragma once

#include <memory>

#include "coordinator/store/store.hpp"

namespace millrace::store {

/// The store in one SQLite file, worked by a thread of its own; or, without a path, in memory and with no thread.
/// With `has_files`, inputs or circuits' files show that it has been used, so an empty database is refused.
std::unique_ptr<Store> open_sqlite_store(const std::optional<std::string>& path, Post post, bool has_files = false);

}  // namespace millrace::store
