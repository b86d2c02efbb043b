#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/os/descriptor.hpp"

/// The two counts that rapidsnark's calls need from a file. The readers of common/formats map files under a SIGBUS
/// handler, which has no place in someone else's program. Empty if the file is of another kind, or cut short.
namespace millrace::rapidsnark {

std::optional<std::uint32_t> count_key_publics(std::string_view zkey);
std::optional<std::uint32_t> count_key_publics(const Descriptor& zkey);
std::optional<std::uint32_t> count_witness_values(std::string_view wtns);

}  // namespace millrace::rapidsnark
