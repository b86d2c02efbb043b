#include "common/filecoin/requests/job_reader.hpp"

#include "common/filecoin/requests/bincode_payloads.hpp"
#include "common/filecoin/requests/c1_payload.hpp"
#include "common/filecoin/vanilla.hpp"

namespace millrace::filecoin {

JobReader::JobReader(std::optional<Request> request, std::optional<Shape> circuit)
    : request_(std::move(request)), circuit_(circuit) {
    if (request_) expect_circuit(request_->type.shape, request_->name);
}

void JobReader::expect_circuit(const Shape& shape, const std::string& name) const {
    if (circuit_ && *circuit_ != shape)
        fail(Fault::input, "{} is for {}, but the circuit is {}", name, shape.id(), circuit_->id());
}

void JobReader::add(const Payload& payload) {
    if (!request_ || request_->type.shape.kind == Kind::porep) {
        if (!partitions_.empty()) fail(Fault::input, "a PoRep has one payload, and {} is a second", payload.name);
        for (Partition& partition : read_c1_payload(payload, request_)) {
            expect_circuit(partition.type.shape, payload.name);
            add_partition(std::move(partition), payload.name);
        }
        return;
    }
    const Shape& shape = request_->type.shape;
    if (shape.is_post()) {
        for (PostSector& sector : read_post_payload(payload, shape)) add_sector(std::move(sector), payload.name);
        return;
    }
    for (Snap& snap : read_snap_payload(payload, shape)) {
        snap.comm_r_old = request_->comm_r_old;
        snap.comm_d_new = request_->comm_d_new;
        snap.comm_r_new = request_->comm_r_new;
        const auto index =
            static_cast<std::uint32_t>(snap.challenges[0].old_replica.index >> SnapLayout(shape).random_bits());
        add_partition({request_->type, index, std::move(snap)}, payload.name);
    }
}

void JobReader::add_sector(PostSector sector, const std::string& source) {
    const Shape& shape = request_->type.shape;
    if (const auto same = sectors_.find(sector.id); same != sectors_.end()) {
        if (same->second.part == sector) return;
        fail(Fault::input, "{} and {} are both for sector {}, but they differ", same->second.source, source, sector.id);
    }
    if (shape.kind == Kind::winning && !sectors_.empty())
        fail(Fault::input, "a WinningPoSt has one sector, and sector {} in {} is a second", sector.id, source);
    if (sectors_.size() == shape.sectors * protocol::max_partitions) {
        fail(Fault::input, "a job has at most {} partitions, and sector {} in {} would begin another",
             protocol::max_partitions, sector.id, source);
    }
    const std::uint64_t id = sector.id;
    sectors_.emplace(id, Sourced<PostSector>{std::move(sector), source});
}

void JobReader::add_partition(Partition partition, const std::string& source) {
    const std::uint32_t index = partition.index;
    if (const auto same = partitions_.find(index); same != partitions_.end())
        fail(Fault::input, "{} and {} both hold partition {}", same->second.source, source, index);
    partitions_.emplace(index, Sourced<Partition>{std::move(partition), source});
}

std::vector<Partition> JobReader::finish() {
    if (!sectors_.empty()) return finish_post();
    if (partitions_.empty()) fail(Fault::input, "the job has no payload");
    const Shape shape = partitions_.begin()->second.part.type.shape;
    for (std::uint32_t index = 0; index < shape.partitions(); ++index) {
        if (partitions_.contains(index)) continue;
        fail(Fault::input, "no payload holds partition {}, and {} has {} partitions", index, shape.id(),
             shape.partitions());
    }
    std::vector<Partition> partitions;
    for (auto& [index, entry] : partitions_) {
        verify_vanilla(entry.part, {&entry.source, 1});
        partitions.push_back(std::move(entry.part));
    }
    return partitions;
}

std::vector<Partition> JobReader::finish_post() {
    std::vector<Partition> partitions;
    for (auto next = sectors_.begin(); next != sectors_.end();) {
        Post post{.randomness = request_->randomness};
        std::vector<std::string> sources;
        for (; next != sectors_.end() && sources.size() < request_->type.shape.sectors; ++next) {
            post.sectors.push_back(std::move(next->second.part));
            sources.push_back(next->second.source);
        }
        const auto index = static_cast<std::uint32_t>(request_->partition_index + partitions.size());
        verify_vanilla(partitions.emplace_back(Partition{request_->type, index, std::move(post)}), sources);
    }
    return partitions;
}

}  // namespace millrace::filecoin
