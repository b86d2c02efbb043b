#include "common/filecoin/requests/bincode_payloads.hpp"

#include <cstring>

#include "common/filecoin/requests/merkle_proof.hpp"

namespace millrace::filecoin {
namespace {

class BincodeReader {
public:
    BincodeReader(const Payload& payload, const Shape& shape)
        : name_(payload.name), shape_(shape), rest_(payload.bytes), where_(name_) {}

    /// Reads records up to the end.
    template <class Record>
    std::vector<Record> records() {
        std::vector<Record> all;
        do {
            where_ = all.empty() ? name_ : fmt::format("{}: what follows its first {} proofs", name_, all.size());
            read_record(all.emplace_back());
        } while (!rest_.empty());
        return all;
    }

private:
    template <class T>
    T read() {
        if (rest_.size() < sizeof(T)) fail(Fault::input, "{}: the payload is truncated", where_);
        T value;
        std::memcpy(&value, rest_.data(), sizeof(value));
        rest_ = rest_.subspan(sizeof(value));
        return value;
    }

    [[noreturn]] void fail_as_malformed(std::string_view defect) const {
        fail(Fault::input, "{}: {}. It is damaged, or is not a vanilla proof of {} in bincode", where_, defect,
             kind_name(shape_.kind));
    }

    Element element() {
        const auto value = read<Element>();
        if (!value.is_reduced()) fail_as_malformed("a value is not below the modulus");
        return value;
    }

    /// Reads a list's length. No sector size has a list longer than `longest`.
    std::uint64_t length() {
        constexpr std::uint64_t longest = 128;
        const auto count = read<std::uint64_t>();
        if (count > longest) fail_as_malformed("a list has an impossible length");
        return count;
    }

    std::vector<Element> elements() {
        std::vector<Element> values(length());
        for (Element& value : values) value = element();
        return values;
    }

    void add_levels(MerkleProof& proof) {
        for (std::uint64_t count = length(); count > 0; --count)
            proof.levels.push_back({.siblings = elements(), .position = read<std::uint64_t>()});
    }

    /// The tag counts the levels that are kept apart. With none, the path comes last.
    Opening opening(const Tree& tree) {
        const auto compound_levels = read<std::uint32_t>();
        if (compound_levels > 2) fail_as_malformed("a path is of no known kind");
        MerkleProof proof;
        for (unsigned part = 0; compound_levels > 0 && part <= compound_levels; ++part) add_levels(proof);
        proof.root = element();
        proof.leaf = element();
        if (compound_levels == 0) add_levels(proof);
        return proof.opening(shape_, tree, where_);
    }

    void read_record(PostSector& sector) {
        sector.id = read<std::uint64_t>();
        const auto comm_r = read<Element>();
        if (read<std::uint64_t>() != 1 || !comm_r.is_reduced()) fail_as_malformed("it does not begin as a sector does");
        sector.comm_r = comm_r;
        where_ = fmt::format("{}: sector {}", name_, sector.id);
        expect_count(length(), shape_.paths_per_sector(), "paths", shape_, where_);
        while (sector.openings.size() < shape_.paths_per_sector())
            sector.openings.push_back(opening(shape_.replica_tree()));
        sector.comm_c = element();
        sector.comm_r_last = element();
    }

    void read_record(Snap& snap) {
        const SnapLayout layout(shape_);
        snap.comm_c = element();
        snap.apex_leaves = elements();
        expect_count(snap.apex_leaves.size(), 1U << layout.apex_bits, "apex leaves", shape_, where_);
        expect_count(length(), shape_.challenges, "challenges", shape_, where_);
        while (snap.challenges.size() < shape_.challenges) {
            SnapChallenge& challenge = snap.challenges.emplace_back();
            challenge.old_replica = opening(shape_.replica_tree());
            if (snap.challenges.size() == 1)
                where_ = fmt::format("{}: partition {}", name_, challenge.old_replica.index >> layout.random_bits());
            challenge.new_data = opening(shape_.data_tree());
            challenge.new_replica = opening(shape_.replica_tree());
        }
    }

    const std::string& name_;
    const Shape& shape_;
    std::span<const std::byte> rest_;
    /// The file and, once it is known, the sector or the partition.
    std::string where_;
};

}  // namespace

std::vector<PostSector> read_post_payload(const Payload& payload, const Shape& shape) {
    return BincodeReader(payload, shape).records<PostSector>();
}

std::vector<Snap> read_snap_payload(const Payload& payload, const Shape& shape) {
    return BincodeReader(payload, shape).records<Snap>();
}

}  // namespace millrace::filecoin
