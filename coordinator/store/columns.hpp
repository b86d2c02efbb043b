#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "coordinator/store/store.hpp"

/// Encodes compound values into one column, and back. Reading a damaged value throws.
namespace millrace::store {

std::string join_texts(std::span<const std::string> texts);
std::vector<std::string> split_texts(std::string_view column);

std::string join_timings(std::span<const protocol::Timing> timings);
std::vector<protocol::Timing> split_timings(std::string_view column);

std::string join_file(const StoredFile& file);
StoredFile split_file(std::string_view column);

inline protocol::Priority priority_of(std::int64_t column) {
    return static_cast<protocol::Priority>(std::clamp<std::int64_t>(column, 0, protocol::priority_names.size() - 1));
}

template <class Item>
std::vector<Item> items_of(std::span<const std::byte> blob) {
    std::vector<Item> items(blob.size() / sizeof(Item));
    if (!items.empty()) std::memcpy(items.data(), blob.data(), items.size() * sizeof(Item));
    return items;
}

}  // namespace millrace::store
