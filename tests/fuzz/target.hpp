#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/mapped_file.hpp"

/// A fuzz target is a family of parsers. The first byte of its input picks one, which gets the rest.
namespace millrace::fuzz {

using Seeds = std::vector<std::string>;

struct Parser {
    std::string_view name;
    /// Inputs to start from. It must accept at least one.
    Seeds (*seeds)();
    /// Returns if it accepts the input, and throws an `Error` if it refuses it. Anything else is a bug.
    void (*run)(std::string_view input);
};

using Target = std::vector<Parser> (*)();

/// For the initialiser of a constant in the target's file.
bool add_target(const char* name, Target target) noexcept;
/// Those that were linked into this program.
const std::map<std::string, Target>& targets();

/// Whether the parser accepts the input. A refusal's message must have no control character.
bool accepts(const Parser& parser, std::string_view input);

/// Throws something other than an `Error` unless the property holds.
void expect(bool holds, std::string_view property);
/// The same for a check that reads again what was accepted, and so must not be refused.
void expect_of_copy(const std::function<bool()>& holds, std::string_view property);
/// For a parser that refuses by its result.
void refuse_unless(bool accepted);

/// A frozen memfd. Empty content is refused, as an empty file is.
Descriptor descriptor_of(std::string_view content);
MappedFile file_of(std::string_view content);
std::string bytes_in(const Descriptor& file);
/// Reads every byte, so that AddressSanitizer sees a span that is too long.
void touch(std::span<const std::byte> bytes);

/// The distinct files of tests/data and of the outside cases whose names end so, up to a size.
Seeds files_ending(std::string_view suffix, std::size_t max_bytes);
/// For each folder that has them all, these files `joined`, up to a size.
Seeds files_together(const std::vector<std::string>& names, std::size_t max_bytes);

/// Several files as one input, and back. Parts that are missing are empty.
std::string joined(const std::vector<std::string>& parts);
std::vector<std::string_view> split(std::string_view input, std::size_t count);

}  // namespace millrace::fuzz
