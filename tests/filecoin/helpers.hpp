#pragma once

#include "cli/fabricate/request_files.hpp"
#include "common/filecoin/requests/job_reader.hpp"
#include "common/segment/partition_reader.hpp"
#include "synth_worker/filecoin/fast/synthesiser.hpp"
#include "tests/support/cases.hpp"

namespace millrace::filecoin {

inline Payload payload_of(const std::string& bytes, std::string name) {
    return {std::move(name), std::as_bytes(std::span(bytes))};
}

/// The files of a case in the repository, or else among the outside cases. Empty if neither has it.
inline std::optional<std::filesystem::path> case_folder(const std::string& name) {
    for (const auto& folder :
         {testing::data_path("filecoin/" + name), testing::outside_case_path("filecoin/" + name)}) {
        if (exists(folder)) return folder;
    }
    return std::nullopt;
}

inline RequestFiles files_in(const std::filesystem::path& folder) {
    RequestFiles files{testing::read_file(folder / "request.json"), {}, exists(folder / "vanilla_proof.bin")};
    if (files.is_c1) files.payloads.push_back(testing::read_file(folder / "vanilla_proof.bin"));
    for (std::filesystem::path path;
         exists(path = folder / fmt::format("vanilla_proofs-{}.bin", files.payloads.size()));)
        files.payloads.push_back(testing::read_file(path));
    return files;
}

/// A partition as the fast path writes it, into a lease of no more segments than it asks for.
class Synthesised {
public:
    explicit Synthesised(const Partition& partition, Synthesiser::Threads threads = Synthesiser::Threads::all,
                         std::uint64_t segment_bytes = 1 << 20) {
        const Synthesiser synthesiser(partition.type.shape);
        const auto open = [&](std::size_t) {
            const auto bytes = std::as_writable_bytes(std::span(memory_.emplace_back(segment_bytes / sizeof(Scalar))));
            segments_.emplace_back(bytes);
            return bytes;
        };
        leased_segments = synthesiser.segments(segment_bytes);
        usage = synthesiser.synthesise(partition, threads, {leased_segments, open}, {});
        if (usage) view = read_partition(segments_, {});
    }

    /// A block of a vector. For c, the products of a's and b's.
    [[nodiscard]] std::vector<Element> block(VectorId id, std::size_t index) const {
        std::vector<Element> values = stored_block(id == VectorId::c ? VectorId::a : id, index);
        if (id != VectorId::c) return values;
        for (std::size_t i = 0; const Element& b : stored_block(VectorId::b, index)) {
            values[i] = b.plain.is_zero() ? b : b == Element::of(1) ? values[i] : values[i] * b;
            ++i;
        }
        return values;
    }

    std::uint64_t leased_segments;
    std::optional<SegmentUsage> usage;
    PartitionView view;

private:
    [[nodiscard]] std::vector<Element> stored_block(VectorId id, std::size_t index) const {
        const Block& stored = view[id].blocks.at(index);
        std::vector<Element> values(stored.count);
        unpack_block(view, stored, Fr::modulus(), {&values[0].plain, values.size()});
        return values;
    }

    std::vector<std::vector<Scalar>> memory_;
    std::vector<std::span<const std::byte>> segments_;
};

}  // namespace millrace::filecoin
