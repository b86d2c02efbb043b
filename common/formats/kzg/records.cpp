#include "common/formats/kzg/records.hpp"

#include "common/base/error.hpp"
#include "common/formats/kzg/commitments.hpp"

namespace millrace {

std::vector<RecordMember> record_members(CurveId curve, KzgParts parts) {
    constexpr std::size_t hash_bytes = 32;
    const std::size_t point = commitment_bytes(curve);
    std::vector<RecordMember> members{{"commitment", point}};
    if (parts.has(KzgParts::opening)) members.insert(members.end(), {{"value", sizeof(Scalar)}, {"proof", point}});
    if (parts.has(KzgParts::cell_proofs))
        members.insert(members.end(), {{"versioned_hash", hash_bytes}, {"cell_proofs", point, cells_per_blob}});
    if (parts.has(KzgParts::cells)) members.push_back({"cells", scalars_per_cell * sizeof(Scalar), cells_per_blob});
    if (parts.has(KzgParts::blob_proof)) members.push_back({"proof", point});
    return members;
}

std::size_t record_bytes(CurveId curve, KzgParts parts) {
    std::size_t bytes = 0;
    for (const RecordMember& member : record_members(curve, parts)) bytes += member.items * member.item_bytes;
    return bytes;
}

void append_records(Commitments& result, std::span<const std::uint8_t> partition) {
    const bool is_tagged = !partition.empty() && (partition[0] & 0xc0) == record_tag({});
    const KzgParts parts{static_cast<std::uint8_t>(is_tagged ? partition[0] ^ record_tag({}) : 0)};
    const std::size_t stride = record_bytes(result.curve, parts) + (is_tagged ? 1 : 0);
    if (partition.size() % stride != 0 || (!result.joined.empty() && parts != result.parts))
        fail(Fault::system, "the job's batches gave results of different kinds");
    result.parts = parts;
    for (; !partition.empty(); partition = partition.subspan(stride))
        result.joined.insert(result.joined.end(), partition.begin() + (is_tagged ? 1 : 0), partition.begin() + stride);
}

std::vector<std::string> record_texts(const Commitments& result) {
    const std::vector<RecordMember> members = record_members(result.curve, result.parts);
    std::vector<std::string> texts;
    for (std::span rest(result.joined); !rest.empty();) {
        std::string& text = texts.emplace_back();
        for (const RecordMember& member : members) {
            text += fmt::format(R"({}"{}": {})", text.empty() ? "{" : ", ", member.name, member.items > 1 ? "[" : "");
            for (std::size_t item = 0; item < member.items; ++item, rest = rest.subspan(member.item_bytes))
                text.append(item > 0 ? ", \"" : "\"").append(hex_text(rest.first(member.item_bytes))) += '"';
            if (member.items > 1) text += ']';
        }
        text += '}';
    }
    return texts;
}

}  // namespace millrace
