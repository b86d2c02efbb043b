#pragma once

#include <dlfcn.h>

#include <string>

#include "common/base/printable.hpp"

/// Only a PostgreSQL store needs libpq, so it is loaded at run time.
namespace millrace {

/// The library's handle, or null.
inline void* load_libpq() { return ::dlopen("libpq.so.5", RTLD_NOW); }

/// Empty if the library can be loaded.
inline std::string why_no_libpq() { return load_libpq() != nullptr ? "" : printable(::dlerror()); }

}  // namespace millrace
