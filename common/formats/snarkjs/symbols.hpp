#pragma once

#include <functional>
#include <optional>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// Visits each line of circom's .sym: a signal's wire, unless the compiler removed it, and its name, such as
/// "main.in[0]". Any other file is a `Fault::input`.
void for_each_symbol(const MappedFile& file,
                     const std::function<void(std::optional<std::uint64_t> wire, std::string_view name)>& visit);

}  // namespace millrace
