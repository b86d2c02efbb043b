#pragma once

#include <span>

#include "coordinator/store/store.hpp"

/// The values that take one column but have parts. Reading a damaged one throws.
namespace millrace::store {

std::string join_texts(std::span<const std::string> texts);
std::vector<std::string> split_texts(std::string_view column);

std::string join_timings(std::span<const protocol::Timing> timings);
std::vector<protocol::Timing> split_timings(std::string_view column);

std::string join_file(const StoredFile& file);
StoredFile split_file(std::string_view column);

}  // namespace millrace::store
