#pragma once

#include <span>
#include <string>

#include "common/circuit/result.hpp"

namespace millrace {

// A polynomial's result is a record: its commitment, and then the members that its parts add. In a partition's bytes,
// which the store keeps, a record with parts follows a tag. No commitment begins with such a byte.

struct RecordMember {
    /// As JSON spells it.
    std::string_view name;
    std::size_t item_bytes;
    /// More than one make a list.
    std::size_t items = 1;
};

/// In the order that a record has them.
std::vector<RecordMember> record_members(CurveId curve, KzgParts parts);
std::size_t record_bytes(CurveId curve, KzgParts parts);

inline std::uint8_t record_tag(KzgParts parts) { return 0x40 | parts.bits; }

/// Appends a partition's records, less their tags.
void append_records(Commitments& result, std::span<const std::uint8_t> partition);

/// Each record as an object of JSON on one line, with values as 0x and hex digits.
std::vector<std::string> record_texts(const Commitments& result);

}  // namespace millrace
