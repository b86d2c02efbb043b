#pragma once

#include <filesystem>

#include "common/os/descriptor.hpp"

namespace millrace {

/// An empty file with mode 0600 and no name, on the folder's file system. It vanishes with its last holder.
Descriptor create_unnamed_file(const std::filesystem::path& folder);

}  // namespace millrace
