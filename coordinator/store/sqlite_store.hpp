#pragma once

#include <memory>

#include "coordinator/store/store.hpp"

namespace millrace::store {

/// Runs a callback on the coordinator's thread. It is called from another.
using Post = std::function<void(std::function<void()>)>;

/// The store in one SQLite file, worked by a thread of its own; or, without a path, in memory and with no thread.
std::unique_ptr<Store> open_sqlite_store(const std::optional<std::string>& path, Post post);

}  // namespace millrace::store
