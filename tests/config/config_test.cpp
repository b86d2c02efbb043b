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
                      config.huge_pages, config.timeline, config.witness_memory_bytes, config.witness_timeout_s,
                      config.store_url, config.farm_key_file, config.host_name, config.claim_timeout_s);
}

TEST(Config, ReadsEveryKey) {
    const Config config = parse(
        "backend: cpu\nvectors: plain\nthreads: 6\nsynth_workers: 3\nworkers_per_device: 2\n"
        "memory_budget: 1.5 GiB\nsegment_size: 1 MB\nprecompute: off\npin_segments: no\ndevice_timeout_seconds: 7\n"
        "synthesis_slots: 9\nplacement: false\nhuge_pages: false\ntimeline: false\n"
        "witness_memory: 3 MiB\nwitness_timeout_seconds: 11\n"
        "store: postgresql://db/farm\nfarm_key_file: /etc/Key\nhost_name: Rack 4\nclaim_timeout_seconds: 5\n");
    Config expected{"cpu", false, 6, 3,     2,     1536 * mebibyte, 245 * 4096,   false,
                    false, 7,     9, false, false, false,           3 * mebibyte, 11};
    expected.store_url = "postgresql://db/farm";
    expected.farm_key_file = "/etc/Key";
    expected.host_name = "Rack 4";
    expected.claim_timeout_s = 5;
    EXPECT_EQ(fields(config), fields(expected));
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
        {"claim_timeout_seconds: 1\n", "claim_timeout_seconds is '1', but must be a whole number from 2"},
        {"store: mysql://db/farm\n", "line 1: store must be sqlite, or a URL"},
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

TEST(Config, PassesAStoresUrlOnAsItIsWritten) {
    for (const std::string url :
         {"postgresql://", "postgres://Me@db.example:6432/Farm",
          "postgresql://me%40corp@[2001:db8::1]:5432,b:5433/farm", "postgresql://me@/farm?host=/run/postgresql",
          "postgresql://%2Frun%2Fpostgresql/farm",
          "postgresql://db:5432/farm?user=me%40corp&passfile=/etc/Pass&require_auth=password&hostaddr=::1"}) {
        EXPECT_EQ(parse("store: " + url).store_url, url);
        EXPECT_EQ(parse(config_to_yaml(parse("store: >\n  " + url + "\n"))).store_url, url);
    }
    EXPECT_EQ(parse("store: ' PostgreSQL://db/Farm '").store_url, "postgresql://db/Farm");
    EXPECT_EQ(parse("store: SQLite").store_url, "");
}

/// A refusal that has these words, and no letter of a password, all of which are Q here.
auto refuses_without_quoting(const std::string& words) {
    return ThrowsMessage<Error>(::testing::AllOf(HasSubstr(words), ::testing::Not(HasSubstr("Q"))));
}

TEST(Config, RefusesAPasswordInAnySpellingWithoutQuotingIt) {
    for (const std::string scheme : {"postgresql://", "postgres://"}) {
        for (const char* rest : {"me:QQ@db/farm",
                                 ":QQ@db",
                                 "me:Q?Q@db/farm",
                                 "me:Q/Q@db/farm",
                                 "me:12/Q?Q@db/farm",
                                 "me:Q@Q@db/farm",
                                 "me@corp:QQ@db",
                                 "me:Q#Q@db",
                                 "me:Q%40%2FQ@db",
                                 "me%3AQQ@db",
                                 "me:QQ%40db/farm",
                                 "me:Q #Q@db/farm",
                                 "me:[Q]@db",
                                 "db/farm?password=QQ",
                                 "db?user=me&PassWord=QQ",
                                 "db?pass%77ord=QQ",
                                 "db?password%3DQQ",
                                 "db?sslpassword=QQ",
                                 "db/farm password = QQ",
                                 "db/farm?pwd=QQ"}) {
            EXPECT_THAT([&] { parse("store: " + scheme + rest); },
                        refuses_without_quoting("store seems to hold a password"))
                << rest;
        }
    }
}

TEST(Config, QuotesNoPasswordFromYamlThatHasGoneWrong) {
    for (const char* yaml :
         {"store: host=db password=QQ", "store: jdbc:postgresql://me:QQ@db", "store: \"postgresql://me:Q\\Q@db\"",
          "store: 'postgresql://me:Q'Q@db'", "store: postgresql://me:Q: Q@db", "store:postgresql://me:Q: Q@db",
          "store:postgresql://me:QQ@db", "{store:postgresql://me:QQ@db}", "{store: postgresql://me:Q,Q@db}",
          "store: [postgresql://me:QQ@db]", "stroe: postgresql://me:QQ@db", "store:\n  password: QQ",
          "backend: cpu\n  store:postgresql://me:QQ@db"}) {
        EXPECT_THAT([&] { parse(yaml); }, refuses_without_quoting("my.yaml, line ")) << yaml;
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

TEST(Config, ReadsCircuitsAndLimitsAndWritesThemBackWithAbsolutePaths) {
    const Config config = parse_config(
        "circuits:\n  main:\n    key: v2/../main.zkey\n    wasm: \"/a b/\\\"m\\\".wasm\"\n    priority: High\n  eth: "
        "setup.txt\n"
        "limits:\n  default: {priority: normal, queued_partitions: 7}\n  token shop: {priority: critical}\n",
        "my.yaml", "/etc/m");
    for (const Config& each : {config, parse(config_to_yaml(config))}) {
        EXPECT_EQ(each.circuits.at("main"),
                  (DeclaredCircuit{
                      .key = "/etc/m/main.zkey", .wasm = "/a b/\"m\".wasm", .priority = protocol::Priority::high}));
        EXPECT_EQ(each.circuits.at("eth").key, "/etc/m/setup.txt");
        EXPECT_EQ(each.limits.at("default").queued_partitions, 7U);
        EXPECT_EQ(each.limits.at("token shop").priority, protocol::Priority::critical);
        EXPECT_EQ(each.written, config.written);
    }
    EXPECT_TRUE(parse("circuits:\n#  main: main.zkey\n").circuits.empty());
}

TEST(Config, NamesTheLineOfAMistakeInATable) {
    for (const auto& [yaml, message] : std::vector<std::pair<std::string, std::string>>{
             {"circuits:\n  - main\n", "line 2: circuits takes indented lines"},
             {"circuits:\n  main:\n    zkey: a\n", "line 3: circuits: main has the unknown field 'zkey'"},
             {"circuits:\n  main:\n    wasm: a\n", "line 2: circuits: main needs a key"},
             {"circuits:\n  main:\n", "line 2: circuits: main needs indented lines"},
             {"circuits:\n  a: x\n  a: y\n", "line 3: circuits: a is listed twice"},
             {"circuits:\n  a b: x\n", "line 2: 'a b' cannot name a circuit"},
             {"circuits:\n  a: {key: x, wasm: y, witness_program: z}\n", "has both"},
             {"limits:\n  alice: {priority: low}\n", "must be `default`, `user NAME` or `token NAME`"},
             {"limits:\n  default:\n    priority: urgent\n", "line 3: limits: default: priority is 'urgent'"}}) {
        EXPECT_THAT([&text = yaml] { parse(text); }, ThrowsMessage<Error>(HasSubstr(message)));
    }
}

}  // namespace
}  // namespace millrace
