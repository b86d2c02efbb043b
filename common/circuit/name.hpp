#pragma once

#include <string>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

namespace millrace {

/// Throws unless a circuit may have that name. `where` begins the message.
inline void check_circuit_name(const std::string& name, std::string_view where = "") {
    constexpr std::size_t max_bytes = 128;
    if (!name.empty() && name.size() <= max_bytes && printable(name) == name && name.find_first_of(" /") == name.npos)
        return;
    fail(Fault::input, "{}'{}' cannot name a circuit. Use 1 to {} bytes, with no space, slash or control character",
         where, printable(name.substr(0, max_bytes + 1)), max_bytes);
}

}  // namespace millrace
