// Filecoin's requests, payloads and partition files. Whatever is accepted must satisfy its circuit.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <nettle/base64.h>

#include "common/base/units.hpp"
#include "common/filecoin/partition_file.hpp"
#include "common/filecoin/vanilla.hpp"
#include "common/formats/json.hpp"
#include "tests/filecoin/helpers.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

using filecoin::Partition, filecoin::Synthesised;

/// A fuzzer cannot forge hashes, so nothing larger than its seeds is ever accepted.
void expect_satisfied(const Partition& partition) {
    expect_of_copy(
        [&] {
            const std::string bytes = encode_partition(partition);
            return encode_partition(read_partition_file(file_of(bytes), partition.type.shape)) == bytes;
        },
        "a partition survives its file");
    if (partition.type.shape.node_bits > 10) return;
    expect(Synthesised(partition).usage.has_value(), "a vanilla proof satisfies its circuit");
}

Seeds request_seeds() { return files_ending("request.json", kibibyte); }

void read_request_input(std::string_view input) {
    const filecoin::Request request = filecoin::read_request({"the request", std::as_bytes(std::span(input))});
    expect(request.type.is_supported() && request.randomness.is_reduced(), "a request is for a proof that exists");
}

void read_job_input(const std::optional<filecoin::Request>& request, std::string_view payload) {
    filecoin::JobReader reader(request);
    reader.add({"the payload", std::as_bytes(std::span(payload))});
    for (const Partition& partition : reader.finish()) expect_satisfied(partition);
}

Seeds bincode_seeds() { return files_together({"request.json", "vanilla_proofs-0.bin"}, 40 * kibibyte); }

void read_bincode_input(std::string_view input) {
    const auto parts = split(input, 2);
    read_job_input(filecoin::read_request({"the request", std::as_bytes(std::span(parts[0]))}), parts[1]);
}

/// In the envelope, and bare, where a mutation is a change of the JSON.
Seeds c1_seeds() {
    Seeds seeds = files_ending("vanilla_proof.bin", 140 * kibibyte);
    const std::string base64 = parse_json(seeds.at(0), "the seed").find("Phase1Out")->text;
    std::string& bare = seeds.emplace_back(base64.size(), '\0');
    std::size_t size = 0;
    base64_decode_ctx context{};
    base64_decode_init(&context);
    base64_decode_update(&context, &size, reinterpret_cast<std::uint8_t*>(bare.data()), base64.size(), base64.data());
    bare.resize(size);
    return seeds;
}

void read_c1_input(std::string_view input) { read_job_input(std::nullopt, input); }

/// Without the checksum, which no mutation would pass.
Seeds partition_seeds() {
    Seeds seeds = files_ending(".mrfcoin1", 64 * kibibyte);
    for (std::string& seed : seeds) seed.resize(seed.size() - sizeof(XXH64_hash_t));
    return seeds;
}

void read_partition_input(std::string_view input) {
    constexpr std::size_t kind_offset = 8;
    refuse_unless(input.size() > kind_offset);
    const XXH64_hash_t checksum = XXH3_64bits(input.data(), input.size());
    const std::string file = std::string(input).append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
    const auto kind = static_cast<filecoin::Kind>(input[kind_offset] & 3);
    Partition partition = read_partition_file(file_of(file), *filecoin::Shape::standard(kind, 2 * kibibyte));
    // A synthesis process gets it unverified.
    static_cast<void>(Synthesised(partition));
    verify_vanilla(partition, std::array{std::string("the partition")});
    expect_satisfied(partition);
}

std::vector<Parser> filecoin_parsers() {
    return {{"request", request_seeds, read_request_input},
            {"bincode", bincode_seeds, read_bincode_input},
            {"c1", c1_seeds, read_c1_input},
            {"partition", partition_seeds, read_partition_input}};
}

const bool filecoin_added = add_target("filecoin", filecoin_parsers);

}  // namespace
}  // namespace millrace::fuzz
