#include "common/protocol/codec.hpp"

#include <gmock/gmock.h>

#include <random>

#include "common/protocol/launch.hpp"

namespace millrace::protocol {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string sample_report() {
    return encode(
        Addressed<Report>{9, 0, Proved{{1, 2, 3}, true, {CurveId::bls12_381, {4, 5}, {Scalar{6}}}, {{"msm", 7.5}}}});
}

TEST(Codec, CarriesEveryFieldOfANestedMessage) {
    const auto addressed = decode<Addressed<Report>>(sample_report());
    const auto& proved = std::get<Proved>(addressed.message);
    EXPECT_EQ(addressed.epoch, 9U);
    EXPECT_EQ(proved.task, (TaskId{1, 2, 3}));
    EXPECT_TRUE(proved.valid);
    EXPECT_EQ(proved.proof.curve, CurveId::bls12_381);
    EXPECT_THAT(proved.proof.bytes, ::testing::ElementsAre(4, 5));
    EXPECT_EQ(proved.proof.publics.at(0), Scalar{6});
    EXPECT_EQ(proved.timings.at(0).name, "msm");
    EXPECT_EQ(proved.timings.at(0).ms, 7.5);
}

TEST(Codec, TellsAnAbsentStringFromAnEmptyOne) {
    for (const auto& key : {std::optional<std::string>{}, std::optional<std::string>{""}}) {
        EXPECT_EQ(std::get<Submit>(decode<Request>(encode(Request{Submit{.idempotency_key = key}}))).idempotency_key,
                  key);
    }
}

TEST(Codec, NamesBothVersionsWhenTheyDiffer) {
    std::string bytes = encode(Request{AskStatus{}});
    bytes[0] = 99;
    EXPECT_THAT([&] { decode<Request>(bytes); },
                ThrowsMessage<Error>(HasSubstr(fmt::format("version 99, and this one version {}", version))));
}

TEST(Codec, RefusesAMessageThatIsCutShortOrTooLong) {
    const std::string bytes = sample_report();
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THROW(decode<Addressed<Report>>(bytes.substr(0, size)), Error) << size;
    }
    EXPECT_THROW(decode<Addressed<Report>>(bytes + '\0'), Error);
}

TEST(Codec, AnswersDamageWithAnErrorOrAMessageOfTheSameSize) {
    std::mt19937 random(1);
    unsigned refused = 0;
    for (unsigned round = 0; round < 3000; ++round) {
        std::string bytes = sample_report();
        bytes[random() % bytes.size()] = static_cast<char>(random());
        try {
            EXPECT_EQ(encode(decode<Addressed<Report>>(bytes)).size(), bytes.size());
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 0U);
}

TEST(Launch, ReachesAProgramUnchanged) {
    const Launch launch = Launch::parse(Launch{Address("/a folder/x=y"), 3, 1ULL << 40, 1 << 20, false, true, "cuda",
                                               "GPU-1", false, 7, CurveId::bls12_381, true}
                                            .arguments());
    EXPECT_EQ(launch.address.text(), "/a folder/x=y");
    EXPECT_EQ(std::tie(launch.threads, launch.budget_bytes, launch.segment_bytes),
              std::tuple(3U, 1ULL << 40, 1U << 20));
    EXPECT_EQ(std::tie(launch.packed, launch.backend, launch.device), std::tuple(false, "cuda", "GPU-1"));
    EXPECT_EQ(launch.curve, CurveId::bls12_381);
    EXPECT_EQ(std::tie(launch.pin_segments, launch.device_timeout_s), std::tuple(false, 7U));
    EXPECT_TRUE(launch.list_devices);
}

TEST(Launch, RefusesProgramsOfAnotherRelease) {
    EXPECT_THAT([] { Launch::parse({"protocol=0", "address=@x"}); }, ThrowsMessage<Error>(HasSubstr("one release")));
}

}  // namespace
}  // namespace millrace::protocol
