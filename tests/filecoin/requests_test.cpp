#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sodium/crypto_stream_chacha20.h>

#include <boost/algorithm/string/replace.hpp>

#include "common/filecoin/graph.hpp"
#include "common/filecoin/hashes.hpp"
#include "common/filecoin/partition_file.hpp"
#include "common/filecoin/statement.hpp"
#include "tests/filecoin/helpers.hpp"
#include "tests/support/files.hpp"

namespace millrace::filecoin {
namespace {

using testing::fails_with;

RequestFiles real_case(const std::string& name) { return files_in(case_folder(name).value()); }

RequestFiles made_up(const std::string& id, unsigned window_sectors = 0) {
    return RequestFiles::of(fabricate(ProofType::current(Shape::parse(id)), 1, window_sectors));
}

::testing::AssertionResult is_refused(const RequestFiles& files, std::string_view words) {
    return fails_with(Fault::input, words, [&] { static_cast<void>(files.read()); });
}

RequestFiles with_field(RequestFiles files, const std::string& key, const std::string& json) {
    files.request =
        boost::replace_first_copy(files.request, '"' + key + '"', '"' + key + "\":" + json + ",\"old " + key + '"');
    return files;
}

std::vector<std::string> encoded(const std::vector<Partition>& partitions) {
    std::vector<std::string> files(partitions.size());
    std::transform(partitions.begin(), partitions.end(), files.begin(), encode_partition);
    return files;
}

TEST(FilecoinRequests, EveryKindAndSizeSurvivesBeingWrittenAndRead) {
    for (const char* id : {"porep-2k", "porep-8m", "porep-512m", "porep-32k", "snap-2k", "snap-8m", "wpost-512m",
                           "wpost-64g", "winning-8m", "winning-64g"}) {
        const Fabricated proof = fabricate(ProofType::current(Shape::parse(id)), 7, 3);
        EXPECT_EQ(encoded(RequestFiles::of(proof).read()), encoded(proof.partitions)) << id;
    }
}

TEST(FilecoinRequests, RealBincodeIsWrittenBackByteForByte) {
    for (const char* name : {"window-2k", "window-32k", "winning-2k", "snap-2k"})
        EXPECT_EQ(RequestFiles::of({real_case(name).read()}).payloads, real_case(name).payloads) << name;
}

TEST(FilecoinRequests, PayloadsMayComeInAnyOrderAndInOneFile) {
    for (const RequestFiles& files : {made_up("wpost-2k", 5), made_up("snap-8m")}) {
        RequestFiles reversed = files, joined{files.request, {""}};
        std::reverse(reversed.payloads.begin(), reversed.payloads.end());
        for (const std::string& payload : reversed.payloads) joined.payloads[0] += payload;
        EXPECT_EQ(encoded(reversed.read()), encoded(files.read()));
        EXPECT_EQ(encoded(joined.read()), encoded(files.read()));
    }
}

TEST(FilecoinRequests, AWindowFillsPartitionsInTurnAndCountsARepeatedSectorOnce) {
    RequestFiles files = RequestFiles::of(fabricate(ProofType::registered(Kind::window, 5, ""), 1, 5));
    files.payloads.push_back(files.payloads[1]);
    const std::vector<Partition> partitions = files.read();
    ASSERT_EQ(partitions.size(), 3);
    EXPECT_EQ(distinct_steps(partitions[2]), 1);

    // The challenges of V1 depend on the partition's index.
    files.payloads = {files.payloads[4]};
    EXPECT_EQ(encoded(with_field(files, "partition_index", "2").read()), encoded({partitions[2]}));
    EXPECT_TRUE(is_refused(files, "sector 9: a path of challenge"));
}

TEST(FilecoinRequests, ARequestMayBeSpeltInSeveralWays) {
    const RequestFiles files = real_case("window-2k");
    const auto original = encoded(files.read());
    Bytes32 randomness = read_request(payload_of(files.request, "")).randomness.bytes();
    const auto gives_the_same = [&](const std::string& key, const std::string& json) {
        return encoded(with_field(files, key, json).read()) == original;
    };
    EXPECT_TRUE(gives_the_same("randomness", fmt::format("\" 0x{:02X}\"", fmt::join(randomness, ""))));
    EXPECT_TRUE(gives_the_same("registered_proof", "\"10\""));
    EXPECT_TRUE(gives_the_same("proof_kind", "3"));
    EXPECT_TRUE(gives_the_same("proof_kind", "\"window_post_partition\""));
    EXPECT_TRUE(gives_the_same("sector_size", "0"));
    // The chain drops the top two bits.
    randomness.back() |= 0xc0;
    EXPECT_TRUE(gives_the_same("randomness", fmt::format("[{}]", fmt::join(randomness, ","))));
}

TEST(FilecoinRequests, ARequestThatIsWrongNamesItsField) {
    const RequestFiles window = real_case("window-2k");
    EXPECT_TRUE(is_refused(with_field(window, "proof_kind", "\"WINDOW\""), "proof_kind must be one of"));
    EXPECT_TRUE(is_refused(with_field(window, "registered_proof", "3"), "those of WindowPoSt are 5 to 14"));
    EXPECT_TRUE(is_refused(with_field(window, "registered_proof", "13"), "is for sectors of 32"));
    EXPECT_TRUE(is_refused(with_field(window, "randomness", "\"12\""), "randomness must be 32 bytes"));
    EXPECT_TRUE(is_refused(with_field(window, "randomness", "\"\""), "randomness is missing"));
    EXPECT_TRUE(is_refused(with_field(window, "partition_index", "-1"), "partition_index must be a whole number"));
    EXPECT_TRUE(is_refused(with_field(window, "priority", "\"SOON\""), "priority must be one of"));
    EXPECT_TRUE(is_refused({"[]", window.payloads}, "must be an object"));
}

TEST(FilecoinRequests, ANonInteractivePorepIsRefusedByName) {
    constexpr std::string_view words = "StackedDrg2KiBV1_2_Feat_NonInteractivePoRep, a non-interactive PoRep";
    EXPECT_TRUE(is_refused(with_field(real_case("porep-2k"), "registered_proof", "15"), words));
    const std::string output = R"({"registered_proof": "StackedDrg2KiBV1_2_Feat_NonInteractivePoRep"})";
    EXPECT_TRUE(fails_with(Fault::input, words, [&] { JobReader(std::nullopt).add(payload_of(output, "c1.json")); }));
}

TEST(FilecoinRequests, PayloadsForAnotherRequestAreRefused) {
    const std::string other = '"' + std::string(62, '1') + "01\"";
    const RequestFiles window = real_case("window-2k"), porep = real_case("porep-2k"), snap = real_case("snap-2k");
    EXPECT_TRUE(is_refused(with_field(window, "randomness", other), "the chain asks for node"));
    EXPECT_TRUE(is_refused(with_field(snap, "comm_r_new", other), "partition 0: a path of challenge"));
    EXPECT_TRUE(is_refused(with_field(snap, "comm_r_old", other), "comm_r_old is not the hash"));
    EXPECT_TRUE(is_refused(with_field(snap, "comm_d_new", other), "another root than comm_d_new"));
    EXPECT_TRUE(is_refused(with_field(porep, "miner_id", "1001"), "is not for sector 21 of miner 1001"));
    EXPECT_TRUE(is_refused(with_field(porep, "sector_number", "22"), "is not for sector 22"));
    EXPECT_TRUE(is_refused(with_field(with_field(porep, "miner_id", "0"), "sector_number", "22"), "is for sector 21"));
    RequestFiles other_size = porep;
    boost::replace_first(other_size.payloads[0], "\"SectorSize\"", "\"SectorSize\":4096,\"old\"");
    EXPECT_TRUE(is_refused(other_size, "has a SectorSize of 4096 bytes"));
    EXPECT_TRUE(is_refused(with_field(porep, "registered_proof", "0"), "asks for StackedDrg2KiBV1"));
    EXPECT_TRUE(
        is_refused({window.request, real_case("window-32k").payloads}, "4 levels in a path, but wpost-2k has 2"));
    EXPECT_TRUE(is_refused({window.request, real_case("winning-2k").payloads}, "66 paths, but wpost-2k has 10"));
    EXPECT_TRUE(is_refused({window.request, porep.payloads}, "is not a vanilla proof of WindowPoSt"));
    EXPECT_TRUE(is_refused({porep.request, {window.payloads[0]}}, "is not JSON"));
    EXPECT_TRUE(is_refused({porep.request, {porep.request}}, "is a request"));
    EXPECT_TRUE(is_refused({snap.request, made_up("snap-8m").payloads}, "128 apex leaves"));
    EXPECT_TRUE(fails_with(Fault::input, "is for porep-2k, but the circuit is porep-32g", [&] {
        JobReader(std::nullopt, Shape::parse("porep-32g")).add(payload_of(porep.payloads[0], "c1.json"));
    }));
}

TEST(FilecoinRequests, ASectorThatIsRepeatedWithADifferenceOrIsOneTooManyIsRefused) {
    RequestFiles window = real_case("window-2k"), winning = real_case("winning-2k");
    window.payloads.push_back(window.payloads[0]);
    window.payloads.back()[300] ^= 1;
    EXPECT_TRUE(is_refused(window, "but they differ"));
    winning.payloads.push_back(winning.payloads[0]);
    winning.payloads.back()[0] ^= 1;
    EXPECT_TRUE(is_refused(winning, "a WinningPoSt has one sector"));

    window.payloads.assign(2 * protocol::max_partitions + 1, window.payloads[0]);
    for (std::uint16_t id = 0; std::string & payload : window.payloads) std::memcpy(payload.data(), &++id, sizeof(id));
    EXPECT_TRUE(is_refused(window, "at most 1024 partitions"));
}

TEST(FilecoinRequests, SnapDealsNeedsEachPartitionOnce) {
    RequestFiles files = made_up("snap-8m");
    files.payloads[2] = files.payloads[3];
    EXPECT_TRUE(is_refused(files, "both hold partition 3"));
    files.payloads.pop_back();
    EXPECT_TRUE(is_refused(files, "no payload holds partition 2"));
}

TEST(FilecoinRequests, APayloadCutAnywhereIsRefused) {
    for (const char* name : {"window-2k", "snap-2k", "porep-2k"}) {
        const RequestFiles whole = real_case(name);
        for (std::size_t size = 1; size < whole.payloads[0].size() - 2; size += 1 + size / 5) {
            RequestFiles cut = whole;
            cut.payloads[0].resize(size);
            EXPECT_TRUE(is_refused(cut, "truncated")) << name << " at " << size;
        }
    }
}

TEST(FilecoinRequests, NoDamagedBincodeIsTakenForAnotherJob) {
    for (const char* name : {"window-2k-padded", "snap-2k"}) {
        const RequestFiles files = real_case(name);
        const auto original = encoded(files.read());
        const auto read = [&](const std::string& damaged) {
            EXPECT_EQ(encoded(RequestFiles{files.request, {damaged}}.read()), original);
        };
        EXPECT_GT(testing::count_refused_mutations(files.payloads[0], 300, read), 250);
    }
}

/// rust-fil-proofs's verifier accepts the requests that are fabricated with these rules.
TEST(FilecoinRules, GiveTheChallengesAndParentsOfEachVersionOfPorep) {
    const auto digest_of_inputs = [](std::uint64_t number) {
        const Fabricated proof = fabricate(ProofType::registered(Kind::porep, number, ""), 1);
        return fmt::format("{:02x}", fmt::join(sha256(public_inputs(proof.partitions.back())), "")).substr(0, 16);
    };
    EXPECT_EQ(digest_of_inputs(0), "7335d5dc212bcf4e");
    EXPECT_EQ(digest_of_inputs(3), "6fcf2810b8501859");
    EXPECT_EQ(digest_of_inputs(9), "7d65bd08bf3eebb9");
    EXPECT_EQ(digest_of_inputs(10), "ca62cd156574027b");
}

/// The values come from a model in Python over OpenSSL's ChaCha20. Only sectors past 8 MiB list fewer than all nodes.
TEST(FilecoinRules, ASyntheticPorepPicksFromAListOfTwoToTheEighteen) {
    const Porep porep{.replica_id = Element::of(1), .comm_r = Element::of(2), .seed = {3}};
    const auto nodes = porep_challenges(ProofType::registered(Kind::porep, 13, ""), porep, 9);
    EXPECT_EQ(nodes.front(), 80201187U);
    EXPECT_EQ(nodes.back(), 861245844U);
}

TEST(FilecoinRules, ChaChaWithTwentyRoundsIsLibsodiums) {
    const Bytes32 key = sha256(1);
    const std::array<std::uint8_t, 12> nonce{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    std::array<std::array<std::uint32_t, 16>, 3> stream{};
    crypto_stream_chacha20_ietf(reinterpret_cast<std::uint8_t*>(&stream), sizeof(stream), nonce.data(), key.data());
    for (std::uint32_t block = 0; block < stream.size(); ++block)
        EXPECT_EQ(chacha_block(20, key, nonce, block), stream[block]);
}

/// The names and the starts of their hashes are those in rust-fil-proofs's parameters.json.
TEST(FilecoinRules, KeysHaveTheNamesOfTheParameterFolder) {
    EXPECT_EQ(Shape::parse("porep-32g").key_file_name(),
              "v28-stacked-proof-of-replication-merkletree-poseidon_hasher-8-8-0-sha256_hasher-"
              "82a357d2f2ca81dc61bb45f4a762807aedee1b0a53fd6c4e77b46a01bfef7820.params");
    const std::pair<const char*, const char*> middles[] = {
        {"porep-2k", "-032d3138"},     {"porep-8m", "-ecd68364"},    {"porep-512m", "-6babf46c"},
        {"porep-32g", "-82a357d2"},    {"porep-64g", "-96f1b4a0"},   {"snap-2k", "-fb9e095b"},
        {"snap-8m", "-92180959"},      {"snap-512m", "-61fa69f3"},   {"snap-32g", "-3b7f44a9"},
        {"snap-64g", "-102e1444"},     {"winning-2k", "-3ea05428"},  {"winning-8m", "-50c7368d"},
        {"winning-512m", "-7d739b8c"}, {"winning-32g", "-559e581f"}, {"winning-64g", "-b6209862"},
        {"wpost-2k", "-0170db1f"},     {"wpost-8m", "-5294475d"},    {"wpost-512m", "-0cfb4f17"},
        {"wpost-32g", "-0377ded6"},    {"wpost-64g", "-2627e400"}};
    for (const auto& [id, middle] : middles)
        EXPECT_THAT(Shape::parse(id).key_file_name(), ::testing::HasSubstr(middle));
}

TEST(PartitionFiles, KeepEveryValueAndRefuseAnyDamage) {
    for (const char* name : {"window-2k-padded", "porep-2k", "snap-2k"}) {
        const Partition partition = real_case(name).read().at(0);
        const std::string bytes = encode_partition(partition);
        const auto read = [&](const std::string& content) {
            EXPECT_EQ(encode_partition(read_partition_file(testing::file_with(content), partition.type.shape)), bytes);
        };
        read(bytes);
        EXPECT_GT(testing::count_refused_mutations(bytes, 100, read), 90);
        EXPECT_TRUE(fails_with(Fault::input, "another of Filecoin's circuits than winning-2k",
                               [&] { read_partition_file(testing::file_with(bytes), Shape::parse("winning-2k")); }));
    }
}

/// Jobs are stored in this format, so a later release must still read these bytes.
TEST(PartitionFiles, AreWrittenAsVersionOneWas) {
    for (const char* name : {"window-2k-padded", "porep-2k", "snap-2k"}) {
        const Partition partition = real_case(name).read().at(0);
        const MappedFile stored(*case_folder(name) / "partition.mrfcoin1");
        EXPECT_EQ(encode_partition(read_partition_file(stored, partition.type.shape)), encode_partition(partition));
    }
}

}  // namespace
}  // namespace millrace::filecoin
