#include "common/filecoin/requests/c1_payload.hpp"

#include <nettle/base64.h>

#include "common/base/units.hpp"
#include "common/filecoin/requests/json_fields.hpp"
#include "common/filecoin/requests/merkle_proof.hpp"
#include "common/filecoin/statement.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace::filecoin {
namespace {

/// A 64 GiB sector's C1 output has about 55 MB and 450,000 values. Indented, it has a few times the bytes.
constexpr std::uint64_t max_c1_bytes = 512 * mebibyte;
constexpr JsonOptions c1_options{.folds_bytes = true, .max_values = 1'000'000};

std::string from_base64(const JsonField& field) {
    const std::string& text = field.text();
    std::string bytes(BASE64_DECODE_LENGTH(text.size()), '\0');
    std::size_t size = 0;
    base64_decode_ctx context{};
    base64_decode_init(&context);
    if (base64_decode_update(&context, &size, reinterpret_cast<std::uint8_t*>(bytes.data()), text.size(),
                             text.data()) == 0 ||
        base64_decode_final(&context) == 0) {
        field.must_be("whole base64");
    }
    bytes.resize(size);
    return bytes;
}

/// Reads the challenges of one partition.
class ChallengeReader {
public:
    ChallengeReader(const Shape& shape, std::string where) : shape_(shape), where_(std::move(where)) {}

    [[nodiscard]] std::vector<PorepChallenge> read(const Json& partition) const {
        const std::vector<JsonField> proofs = JsonField(partition, where_).items();
        expect_count(proofs.size(), shape_.challenges, "challenges", shape_, where_);
        std::vector<PorepChallenge> challenges;
        challenges.reserve(proofs.size());
        for (const JsonField& proof : proofs) challenges.push_back(challenge(proof));
        return challenges;
    }

private:
    static std::vector<Element> elements(const JsonField& list) {
        std::vector<Element> values;
        for (const JsonField& item : list.items()) values.push_back(item.element());
        return values;
    }

    [[nodiscard]] Opening opening(const JsonField& field, const Tree& tree) const {
        const JsonField fields = field["data"].variant();
        MerkleProof proof{.root = fields["root"].element(), .leaf = fields["leaf"].element()};
        for (const std::string_view part : {"path", "base_proof", "sub_proof", "top_proof"}) {
            if (!fields.has(part)) continue;
            for (const JsonField& level : fields[part]["path"].items())
                proof.levels.push_back({elements(level["hashes"]), level["index"].number()});
        }
        return proof.opening(shape_, tree, where_);
    }

    [[nodiscard]] Column column(const JsonField& field) const {
        Column result{elements(field["column"]["rows"]), opening(field["inclusion_proof"], shape_.replica_tree())};
        expect_count(result.labels.size(), shape_.layers, "layers", shape_, where_);
        return result;
    }

    /// The labelling and encoding proofs only repeat what the columns say, so they are not read.
    [[nodiscard]] PorepChallenge challenge(const JsonField& proof) const {
        const JsonField columns = proof["replica_column_proofs"];
        PorepChallenge result{.data = opening(proof["comm_d_proofs"], shape_.data_tree()),
                              .replica = opening(proof["comm_r_last_proof"], shape_.replica_tree()),
                              .own = column(columns["c_x"])};
        for (const auto& [key, count] : {std::pair{"drg_parents", drg_parents}, {"exp_parents", expander_parents}}) {
            const std::vector<JsonField> parents = columns[key].items();
            expect_count(parents.size(), count, key, shape_, where_);
            for (const JsonField& parent : parents) result.parents.push_back(column(parent));
        }
        return result;
    }

    const Shape& shape_;
    std::string where_;
};

ProofType type_of(const JsonField& output, const std::string& name, const std::optional<Request>& request) {
    const ProofType type = ProofType::of_seal_named(output["registered_proof"].text(), name);
    if (!request) return type;
    if (type.shape.node_bits != request->type.shape.node_bits ||
        (request->is_registered && type.number != request->type.number)) {
        fail(Fault::input, "{} is for {}, but {} asks for {}", name, type.seal_name(), request->name,
             request->type.seal_name());
    }
    return {request->type.shape, type.number};
}

/// What the JSON around a C1 output says, if there is any.
struct Envelope {
    std::optional<std::uint64_t> sector_number;
    std::uint64_t sector_bytes = 0;
};

/// With a miner, the replica id decides. Without, only the envelope can tell, and 0 is a number that is not set.
void check_sector(const ProofType& type, const Porep& porep, const JsonField& output, const std::string& name,
                  const Request& request, const Envelope& envelope) {
    const auto sector = request.sector_number ? request.sector_number : envelope.sector_number;
    if (!sector) return;
    if (!request.miner_id) {
        if (*sector == 0 || envelope.sector_number.value_or(0) == 0 || sector == envelope.sector_number) return;
        fail(Fault::input, "{} is for sector {}, but {} asks for sector {}", name, *envelope.sector_number,
             request.name, *sector);
    }
    if (porep.replica_id != replica_id_of(type, *request.miner_id, *sector, output["ticket"].bytes(), porep.comm_d)) {
        fail(Fault::input, "{} is not for sector {} of miner {}, which {} asks for: its replica id is another's", name,
             *sector, *request.miner_id, request.name);
    }
}

std::vector<Partition> partitions_of(const JsonField& output, const std::string& name,
                                     const std::optional<Request>& request, const Envelope& envelope) {
    const ProofType type = type_of(output, name, request);
    if (envelope.sector_bytes != 0 && envelope.sector_bytes != type.shape.sector_bytes())
        fail(Fault::input, "{} has a SectorSize of {} bytes, but holds a {}", name, envelope.sector_bytes,
             type.seal_name());
    Porep porep{.replica_id = output["replica_id"].element(),
                .comm_d = output["comm_d"].element(),
                .comm_r = output["comm_r"].element(),
                .seed = output["seed"].bytes()};
    if (request) check_sector(type, porep, output, name, *request, envelope);

    const std::vector<JsonField> lists = output["vanilla_proofs"].variant().items();
    expect_count(lists.size(), type.shape.partitions(), "partitions", type.shape, name);
    std::vector<Partition> partitions;
    for (std::uint32_t index = 0; index < lists.size(); ++index) {
        porep.challenges =
            ChallengeReader(type.shape, fmt::format("{}: partition {}", name, index)).read(lists[index].json());
        porep.comm_c = porep.challenges[0].own.opening.root;
        porep.comm_r_last = porep.challenges[0].replica.root;
        partitions.push_back({type, index, porep});
    }
    return partitions;
}

}  // namespace

std::vector<Partition> read_c1_payload(const Payload& payload, const std::optional<Request>& request) {
    const std::string& name = payload.name;
    if (payload.bytes.size() > max_c1_bytes) {
        fail(Fault::input, "{} has {}, and a C1 output at most {}", name, format_bytes(payload.bytes.size()),
             format_bytes(max_c1_bytes));
    }
    std::string text = to_utf8(payload.bytes);
    if (text.find('\0') < 1024) {
        fail(Fault::input, "{} is not JSON, as a PoRep's C1 output is.{}", name,
             request ? "" : " The payloads of a PoSt or of SnapDeals need --request FILE");
    }
    Json json = parse_json(std::exchange(text, {}), name, c1_options);
    const JsonField fields(json, name);
    if (fields.has("proof_kind")) fail(Fault::input, "{} is a request, where a payload should be", name);

    Envelope envelope;
    if (fields.has("Phase1Out")) {
        if (fields.has("SectorNum")) envelope.sector_number = fields["SectorNum"].number();
        if (fields.has("SectorSize")) envelope.sector_bytes = fields["SectorSize"].number();
        text = from_base64(fields["Phase1Out"]);
        json = {};
        json = parse_json(text, "the Phase1Out of " + name, c1_options);
    }
    return partitions_of(JsonField(json, name), name, request, envelope);
}

}  // namespace millrace::filecoin
