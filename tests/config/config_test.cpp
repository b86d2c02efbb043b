#include "common/config/config.hpp"

#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "tests/support/cases.hpp"

namespace millrace {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Config parse(const std::string& yaml) { return parse_config(yaml, "my.yaml"); }

auto fields(const Config& config) {
    return std::tuple(config.backend, config.packed_vectors, config.threads, config.synth_workers,
                      config.workers_per_device, config.memory_budget_bytes, config.segment_bytes, config.precompute,
                      config.pin_segments, config.device_timeout_s, config.synthesis_slots, config.placement,
                      config.huge_pages, config.timeline, config.witness_memory_bytes, config.witness_timeout_s);
}

TEST(Config, ReadsEveryKey) {
    const Config config = parse(
        "backend: cpu\nvectors: plain\nthreads: 6\nsynth_workers: 3\nworkers_per_device: 2\n"
        "memory_budget: 1.5 GiB\nsegment_size: 1 MB\nprecompute: off\npin_segments: no\ndevice_timeout_seconds: 7\n"
        "synthesis_slots: 9\nplacement: false\nhuge_pages: false\ntimeline: false\n"
        "witness_memory: 3 MiB\nwitness_timeout_seconds: 11\n");
    EXPECT_EQ(fields(config), fields({"cpu", false, 6, 3, 2, 1536 * mebibyte, 245 * 4096, false, false, 7, 9, false,
                                      false, false, 3 * mebibyte, 11}));
}

TEST(Config, HasAnExampleThatStatesTheDefaults) {
    const auto example = testing::data_path("../../deploy/millrace.example.yaml");
    if (!std::filesystem::exists(example)) GTEST_SKIP() << "the test data is not in a checkout";
    EXPECT_EQ(fields(load_config(example)), fields({}));
    EXPECT_EQ(fields(parse("# nothing\n")), fields({}));
}

TEST(Config, ReadsAFileAsEditorsSaveIt) {
    const std::string clean = "backend: cpu\nmemory_budget: 2 GiB\n";
    std::string utf16 = "\xFF\xFE";
    for (const char letter : clean) utf16 += {letter, '\0'};
    for (const std::string& yaml :
         std::vector<std::string>{"\xEF\xBB\xBF" + clean, utf16, "backend:\302\240cpu\nmemory_budget: 2 GiB\n",
                                  "backend: cpu\r\nmemory_budget: 2 GiB\r\n", "backend: cpu\rmemory_budget: 2 GiB\r",
                                  "---\nbackend: \"CPU\"  # here\nmemory_budget: 2G\n...\n",
                                  "{\"backend\": \"cpu\", \"memory_budget\": \"2\xC2\xA0gib\"}"}) {
        EXPECT_EQ(fields(parse(yaml)), fields(parse(clean))) << yaml;
    }
}

TEST(Config, NamesTheLineAndTheKeyOfAMistake) {
    const std::pair<const char*, const char*> mistakes[] = {
        {"backend: cpu\nthraeds: 2\n", "my.yaml, line 2: unknown key 'thraeds'"},
        {"\n\nbackend: opencl\n", "line 3: backend is 'opencl', but must be one of: auto, cuda, cpu"},
        {"threads: 0\n", "line 1: threads is '0', but must be a whole number from 1"},
        {"synthesis_slots: 257\n", "line 1: synthesis_slots is '257', but must be a whole number from 1 to 256"},
        {"threads: 2.5\n", "line 1: threads is '2.5'"},
        {"threads:\n", "line 1: threads has no value"},
        {"threads: [1, 2]\n", "line 1: threads takes a single value"},
        {"threads: 1\nthreads: 2\n", "line 2: threads was already set on line 1"},
        {"memory_budget: 64\n", "line 1: memory_budget is '64', but must be a size with its unit"},
        {"segment_size: 4 KiB\n", "line 1: segment_size is '4 KiB', but must be at least 132 KiB"},
        {"threads: 1\n---\nthreads: 2\n", "line 3: a second YAML document"},
        {"threads: 1\n  backend: cpu\n", "line 2: not valid YAML"},
        {"threads = 1\n", "line 1: expected lines of `key: value`"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_THAT([&] { parse(mistake.first); }, ThrowsMessage<Error>(HasSubstr(mistake.second)));
    }
}

TEST(Config, SaysWhyAFileCannotBeRead) {
    const testing::ScratchFolder scratch;
    EXPECT_THAT([&] { load_config(scratch / "absent.yaml"); }, ThrowsMessage<Error>(HasSubstr("No such file")));
    EXPECT_THAT([&] { load_config(scratch.path()); }, ThrowsMessage<Error>(HasSubstr("directory")));
}

TEST(Sizes, TakeBinaryAndDecimalUnits) {
    EXPECT_EQ(parse_bytes("512 B"), 512U);
    EXPECT_EQ(parse_bytes("2k"), 2048U);
    EXPECT_EQ(parse_bytes("2 kB"), 2000U);
    EXPECT_EQ(parse_bytes("3Gi"), 3 * gibibyte);
    EXPECT_EQ(parse_bytes("0.5 TiB"), 512 * gibibyte);
    for (const char* text :
         {"", "12", "GiB", "-1 GiB", "1,5 GiB", "1e3 MB", "1 GiBs", "nan GB", "inf GB", "99999999 TiB"}) {
        EXPECT_FALSE(parse_bytes(text)) << text;
    }
}

}  // namespace
}  // namespace millrace
