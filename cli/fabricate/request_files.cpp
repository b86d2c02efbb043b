#include "cli/fabricate/request_files.hpp"

#include <fmt/format.h>
#include <nettle/base64.h>

#include <boost/json.hpp>

#include "common/base/printable.hpp"
#include "common/filecoin/hashes.hpp"
#include "common/filecoin/requests/job_reader.hpp"
#include "common/filecoin/requests/merkle_proof.hpp"
#include "common/filecoin/statement.hpp"
#include "common/os/output_file.hpp"

namespace millrace::filecoin {
namespace {

namespace json = boost::json;

using PathPart = std::vector<MerkleProof::Level>;

/// The base of the path, and then each level that a compound tree keeps apart.
std::vector<PathPart> path_parts(const Shape& shape, const Tree& tree, const Opening& opening) {
    const unsigned base_levels = tree.levels() - (tree.uses_sha256 ? 0 : shape.compound_levels());
    std::vector<PathPart> parts;
    for (unsigned level = 0; level < tree.levels(); ++level) {
        if (level == 0 || level >= base_levels) parts.emplace_back();
        const std::span<const Element> children = opening.level(tree, level);
        auto& [siblings, position] = parts.back().emplace_back();
        position = tree.position(opening.index, level);
        siblings.assign(children.begin(), children.end());
        siblings.erase(siblings.begin() + position);
    }
    return parts;
}

class BincodeWriter {
public:
    explicit BincodeWriter(const Shape& shape) : shape_(shape) {}

    std::string record(const PostSector& sector) {
        put(sector.id, sector.comm_r, std::uint64_t{1}, sector.openings.size());
        for (const Opening& opening : sector.openings) put_opening(shape_.replica_tree(), opening);
        put(sector.comm_c, sector.comm_r_last);
        return std::exchange(bytes_, {});
    }

    std::string record(const Snap& snap) {
        put(snap.comm_c, snap.apex_leaves.size(), snap.apex_leaves, snap.challenges.size());
        for (const auto& [old_replica, new_data, new_replica] : snap.challenges) {
            put_opening(shape_.replica_tree(), old_replica);
            put_opening(shape_.data_tree(), new_data);
            put_opening(shape_.replica_tree(), new_replica);
        }
        return std::exchange(bytes_, {});
    }

private:
    template <class... Values>
    void put(const Values&... values) {
        for (const ByteSpan& part : {bytes_of(values)...}) bytes_.append(part.begin(), part.end());
    }

    void put_opening(const Tree& tree, const Opening& opening) {
        const std::vector<PathPart> parts = path_parts(shape_, tree, opening);
        put(static_cast<std::uint32_t>(parts.size() - 1));
        if (parts.size() == 1) put(opening.root, opening.node(tree, 0));
        for (const PathPart& part : parts) {
            put(part.size());
            for (const auto& [siblings, position] : part) put(siblings.size(), siblings, position);
        }
        if (parts.size() > 1) put(opening.root, opening.node(tree, 0));
    }

    const Shape& shape_;
    std::string bytes_;
};

json::array json_of(const Bytes32& bytes) { return json::array(bytes.begin(), bytes.end()); }
json::array json_of(const Element& value) { return json_of(value.bytes()); }

json::array json_of(std::span<const Element> values) {
    json::array list;
    for (const Element& value : values) list.push_back(json_of(value));
    return list;
}

json::object json_of(const Shape& shape, const Tree& tree, const Opening& opening) {
    constexpr std::array kinds{"Single", "Sub", "Top"}, part_names{"base_proof", "sub_proof", "top_proof"};
    const std::vector<PathPart> parts = path_parts(shape, tree, opening);
    json::object fields{{"root", json_of(opening.root)}, {"leaf", json_of(opening.node(tree, 0))}};
    for (std::size_t i = 0; i < parts.size(); ++i) {
        json::array levels;
        for (const auto& [siblings, position] : parts[i])
            levels.push_back(json::object{{"hashes", json_of(siblings)}, {"index", position}});
        fields[parts.size() == 1 ? "path" : part_names.at(i)].emplace_object()["path"] = std::move(levels);
    }
    json::object proof;
    proof["data"].emplace_object()[kinds.at(parts.size() - 1)] = std::move(fields);
    return proof;
}

json::object json_of(const Shape& shape, const Column& column) {
    return {{"column", {{"index", column.opening.index}, {"rows", json_of(column.labels)}, {"_h", nullptr}}},
            {"inclusion_proof", json_of(shape, shape.replica_tree(), column.opening)}};
}

json::object json_of(const Shape& shape, const PorepChallenge& challenge) {
    json::array drg, expander, labelling;
    for (const Column& parent : challenge.parents)
        (drg.size() < drg_parents ? drg : expander).push_back(json_of(shape, parent));
    for (unsigned layer = 1; layer <= shape.layers; ++layer) {
        const auto labels = hashed_labels(layer, parent_columns(challenge));
        labelling.push_back(
            json::object{{"parents", json_of(labels)}, {"layer_index", layer}, {"node", challenge.data.index}});
    }
    return {{"comm_d_proofs", json_of(shape, shape.data_tree(), challenge.data)},
            {"comm_r_last_proof", json_of(shape, shape.replica_tree(), challenge.replica)},
            {"replica_column_proofs",
             {{"c_x", json_of(shape, challenge.own)}, {"drg_parents", drg}, {"exp_parents", expander}}},
            {"labeling_proofs", labelling},
            {"encoding_proof", labelling.back()}};
}

std::string c1_output(const Fabricated& proof) {
    const ProofType& type = proof.partitions.front().type;
    const auto& porep = std::get<Porep>(proof.partitions.front().body);
    json::object output{{"registered_proof", type.seal_name()},    {"comm_r", json_of(porep.comm_r)},
                        {"comm_d", json_of(porep.comm_d)},         {"seed", json_of(porep.seed)},
                        {"replica_id", json_of(porep.replica_id)}, {"ticket", json_of(proof.ticket)}};
    json::array& partitions = output["vanilla_proofs"].emplace_object()[type.seal_shape_name()].emplace_array();
    for (const Partition& partition : proof.partitions) {
        json::array& challenges = partitions.emplace_back(nullptr).emplace_array();
        for (const PorepChallenge& challenge : std::get<Porep>(partition.body).challenges)
            challenges.push_back(json_of(type.shape, challenge));
    }
    const std::string text = json::serialize(output);
    std::string base64(BASE64_ENCODE_RAW_LENGTH(text.size()), '\0');
    base64_encode_raw(base64.data(), text.size(), bytes_of(text).data());
    return json::serialize(json::object{
        {"SectorNum", proof.sector_number}, {"Phase1Out", base64}, {"SectorSize", type.shape.sector_bytes()}});
}

std::string hex_of(const Element& value) { return fmt::format("{:02x}", fmt::join(value.bytes(), "")); }

}  // namespace

RequestFiles RequestFiles::of(const Fabricated& proof) {
    const Partition& first = proof.partitions.front();
    const Shape& shape = first.type.shape;
    json::object request{
        {"proof_kind", proof_kind_names.at(static_cast<std::size_t>(shape.kind))},
        {"sector_size", shape.sector_bytes()},
        {"registered_proof", first.type.is_registered() ? json::value(first.type.number) : json::value()},
        {"sector_number", proof.sector_number},
        {"miner_id", fabricated_miner},
        {"partition_index", first.index}};
    RequestFiles files{.is_c1 = shape.kind == Kind::porep};
    BincodeWriter writer(shape);
    for (const Partition& partition : proof.partitions) {
        if (const auto* post = std::get_if<Post>(&partition.body)) {
            request["randomness"] = hex_of(post->randomness);
            for (const PostSector& sector : post->sectors) files.payloads.push_back(writer.record(sector));
        } else if (const auto* snap = std::get_if<Snap>(&partition.body)) {
            request["comm_r_old"] = hex_of(snap->comm_r_old);
            request["comm_r_new"] = hex_of(snap->comm_r_new);
            request["comm_d_new"] = hex_of(snap->comm_d_new);
            files.payloads.push_back(writer.record(*snap));
        }
    }
    if (files.is_c1) files.payloads.push_back(c1_output(proof));
    files.request = json::serialize(request) + "\n";
    return files;
}

std::vector<Partition> RequestFiles::read(const std::optional<Shape>& shape) const {
    Request fields = read_request({"request.json", std::as_bytes(std::span(request))});
    fields.type.shape = shape.value_or(fields.type.shape);
    JobReader reader(fields);
    for (std::size_t i = 0; i < payloads.size(); ++i)
        reader.add({payload_name(i), std::as_bytes(std::span(payloads[i]))});
    return reader.finish();
}

std::string RequestFiles::payload_name(std::size_t index) const {
    return is_c1 ? "vanilla_proof.bin" : fmt::format("vanilla_proofs-{}.bin", index);
}

RequestFiles::Paths RequestFiles::write(const std::filesystem::path& folder) const {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) fail(Fault::input, "cannot create {}: {}", printable(folder.string()), error.message());
    const auto write_one = [&](const std::string& name, const std::string& content) {
        OutputFile file(folder / name);
        file.write(content);
        file.commit();
        return std::filesystem::absolute(folder / name).string();
    };
    Paths paths{write_one("request.json", request)};
    for (std::size_t i = 0; i < payloads.size(); ++i) paths.payloads.push_back(write_one(payload_name(i), payloads[i]));
    return paths;
}

}  // namespace millrace::filecoin
