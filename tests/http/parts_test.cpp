// The server's parsers and its bookkeeping, with no cluster.
#include "common/http_settings/settings.hpp"
#include "common/timeline/analysis.hpp"
#include "common/timeline/live.hpp"
#include "gateway/http/parsers/multipart.hpp"
#include "gateway/http/parsers/target.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using namespace http;
using namespace timeline;
using ::testing::ElementsAre;

TEST(HttpTarget, UndoesEscapesAfterSplitting) {
    const Target target = parse_target("/a%2Fb/c+d/?x=1%262+3&&y");
    EXPECT_THAT(target.path, ElementsAre("a/b", "c+d"));
    EXPECT_EQ(target.parameter("x"), "1&2 3");
    EXPECT_EQ(target.parameter("y"), "");
    EXPECT_THAT(parse_target("http://host:1/health").path, ElementsAre("health"));
    for (const char* bad : {"a", "/%", "/%4", "/%-1", "/%0a", "/?a=1&a=2"})
        EXPECT_THROW(parse_target(bad), Error) << bad;
}

TEST(HttpTarget, TakesCharactersThatClientsLeaveUnescaped) {
    for (const std::string name : {"caf\u00e9", "a[1]", "a|b", "{a}", "a#b"})
        EXPECT_EQ(parse_target("/v1/jobs?circuit=" + name).parameter("circuit"), name);
}

std::vector<std::string> read_parts(const std::string& body, std::mt19937& random) {
    std::vector<std::string> parts;
    MultipartReader reader("bb", {[&] { parts.emplace_back(); }, [&](std::string_view more) { parts.back() += more; }});
    for (std::size_t at = 0, size = 0; at < body.size(); at += size)
        reader.read(body.substr(at, size = 1 + random() % 20));
    reader.finish();
    return parts;
}

TEST(HttpMultipart, GivesBackPartsThatResembleTheBoundaryHoweverTheyAreCut) {
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
        std::vector<std::string> parts(1 + random() % 4);
        std::string body = "preamble";
        for (std::string& part : parts) {
            for (auto count = random() % 12; count > 0; --count)
                part += std::array{"\r\n--b.", "\r", "\r\n\r\n.", ".--bb", "\r\n-."}[random() % 5];
            body.append(random() % 2 == 0 ? "\r\n--bb\r\n\r\n" : "\r\n--bb \r\nA: b\r\n\r\n") += part;
        }
        ASSERT_EQ(read_parts(body + "\r\n--bb--epilogue", random), parts);
    }
    const auto refuses = [&](const std::string& body, const char* words) {
        return fails_with(Fault::input, words, [&] { read_parts(body, random); });
    };
    EXPECT_TRUE(refuses("--bb\r\nContent-Type: Multipart/mixed\r\n\r\n", "nested"));
    EXPECT_TRUE(refuses("--bb\r\nContent-Transfer-Encoding: BASE64\r\n\r\n", "encoded"));
    EXPECT_TRUE(refuses("--bb\r\n" + std::string(9000, 'x'), "over 8192"));
    EXPECT_TRUE(refuses("--bbb\r\n\r\n", "follows a boundary"));
}

TEST(HttpSettings, AnAddressOffLoopbackNeedsTokensThatOthersCannotRead) {
    for (const char* local : {"", "80", "localhost:80", "127.3.2.1:80", "[::1]:80"})
        EXPECT_NO_THROW(check_config({.http_listen = local})) << local;
    for (const char* open : {"0.0.0.0:80", "[::]:80", "192.0.2.1:80"})
        EXPECT_TRUE(fails_with(Fault::input, "needs http_tokens_file", [&] { check_config({.http_listen = open}); }));
    for (const char* bad : {"0", "65536", ":80", "::1:80", "example.com:80", "127.0.0.1", "80 "})
        EXPECT_TRUE(fails_with(Fault::input, "is not a port", [&] { check_config({.http_listen = bad}); })) << bad;

    const ScratchFolder scratch;
    const Config config{.http_listen = "0.0.0.0:80", .http_tokens_file = scratch / "tokens"};
    write_file(config.http_tokens_file, "\xef\xbb\xbf# Ours\r\n\r\n abc\t0123456789abcdef  monitor # Why");
    std::filesystem::permissions(config.http_tokens_file, std::filesystem::perms{0644});
    EXPECT_TRUE(fails_with(Fault::input, "chmod", [&] { check_config(config); }));
    std::filesystem::permissions(config.http_tokens_file, std::filesystem::perms{0640});
    const auto tokens = load_settings(config).tokens.value();
    ASSERT_NE(find_token(tokens, "0123456789abcdef"), nullptr);
    EXPECT_TRUE(tokens[0].monitors);
    EXPECT_EQ(tokens[0].user, 0xba7816bf8f01cfeaU) << "the start of SHA-256(abc), which stores hold";
    EXPECT_EQ(find_token(tokens, "0123456789abcde"), nullptr);
    for (const char* bad : {"\nname", "\r\nname short", "a 0123456789abcdef\nb 0123456789abcdef"})
        EXPECT_TRUE(fails_with(Fault::input, "file, line 2", [&] { parse_tokens(bad, "file"); })) << bad;
}

/// One device's life, with each line arriving when a real process would send it.
class LiveTimeline : public ::testing::Test {
protected:
    void line(Millis arrives_ms, Millis ms, const char* event, int job, const std::string& details = "") {
        lines_.emplace(arrives_ms, fmt::format("TIMELINE,{},{},{},{}\n", ms, event, job, details));
    }

    /// Returns when it ended.
    Millis run_job(int job, Millis ms, Millis memory_ms, Millis synthesis_ms, Millis upload_ms, Millis device_ms) {
        const std::string task = "partition=0,attempt=0", here = task + ",worker=7,device=d";
        const Millis ready = ms + memory_ms + synthesis_ms, start = ready + upload_ms, end = start + device_ms;
        line(ms, ms, "JOB_SUBMIT", job, "partitions=1");
        line(ms, ms, "MEMORY_WAIT_START", 0);
        line(ms + memory_ms, ms + memory_ms, "MEMORY_WAIT_END", 0);
        line(ready, ms + memory_ms, "SYNTH_START", job, task);
        line(ready, ready, "SYNTH_END", job, task);
        line(ready, ready, "GPU_QUEUE", job, task);
        line(end + 100, ready, "GPU_PICKUP", job, here);
        line(end + 100, start, "GPU_START", job, here);
        for (const Millis piece : {start, start + device_ms / 2}) {
            line(end + 100, piece, "KERNEL_START", job, here + ",phase=ntt");
            line(end + 100, piece + device_ms / 4, "KERNEL_END", job, here + ",phase=ntt");
        }
        line(end + 100, end, "GPU_END", job, here);
        line(end, end, "JOB_END", job);
        unfinished_.push_back({ms, end});
        in_hand_.push_back({ready, end});
        return end;
    }

    void poll(Millis ms, const char* pid = "7") {
        std::string text;
        for (; !lines_.empty() && lines_.begin()->first <= ms; lines_.erase(lines_.begin()))
            text += lines_.begin()->second;
        log_ += text;
        const auto during = [&](const std::vector<Period>& periods) {
            return Periods(periods).total_ms({ms, ms + 1}) > 0;
        };
        live_.add({ms, during(unfinished_) ? 1U : 0U, false, {{pid, "d", during(in_hand_), true}}}, parse_lines(text));
    }

    [[nodiscard]] const TimeUse& total() const { return live_.devices().at("d").total; }
    [[nodiscard]] Millis idle_ms(Cause cause) const { return total().idle_ms[static_cast<std::size_t>(cause)]; }

    std::multimap<Millis, std::string> lines_;
    std::vector<Period> unfinished_, in_hand_;
    std::string log_;
    Live live_;
};

TEST_F(LiveTimeline, AgreesWithTheAnalysisOfTheWholeLogAndNeverFalls) {
    std::mt19937 random(2);
    const auto some_ms = [&] { return static_cast<Millis>(8 + random() % 2000); };
    constexpr Millis first_ms = 1000;
    Millis end_ms = run_job(1, first_ms, 0, 0, 0, 100);
    for (int job = 2; job <= 100; ++job)
        end_ms = run_job(job, end_ms + some_ms(), some_ms(), some_ms(), some_ms(), some_ms());
    TimeUse before;
    for (Millis ms = first_ms; ms < end_ms + 5000; ms += 1 + random() % 500) {
        poll(ms);
        for (std::size_t cause = 0; cause < cause_names.size(); ++cause)
            ASSERT_GE(total().idle_ms[cause], before.idle_ms[cause]);
        before = total();
    }
    const Figures whole = analyse(parse_log(log_)).total;
    EXPECT_EQ(total().busy_ms, whole.busy_ms);
    EXPECT_EQ(total().kernel_ms, whole.kernel_ms);
    const Millis still_idle_ms = live_.devices().at("d").settled_ms() - end_ms;
    EXPECT_GT(still_idle_ms, 4000);
    for (std::size_t cause = 0; cause < cause_names.size(); ++cause)
        EXPECT_EQ(total().idle_ms[cause], whole.gaps.causes[cause].total_ms + (cause == 0 ? still_idle_ms : 0))
            << cause_names[cause];
    const Histogram& kernels = live_.phases().at("kernel_ntt");
    EXPECT_EQ(std::accumulate(kernels.counts.begin(), kernels.counts.end(), std::uint64_t{0}), 100U);
    EXPECT_EQ(kernels.total_ms, whole.kernel_ms);
    EXPECT_EQ(live_.rows().size(), Live::max_rows);
}

TEST_F(LiveTimeline, TimeWithAWorkerThatDiedIsUnknownAndALostEndIsNotDemandForEver) {
    run_job(1, 1000, 0, 0, 0, 4000);
    lines_.erase(lines_.find(5000), lines_.end());
    for (Millis ms = 1000; ms < 5000; ms += 250) poll(ms);
    EXPECT_EQ(total().all_ms(), 0);
    line(5000, 5000, "JOB_SUBMIT", 2, "partitions=9");
    for (Millis ms = 5000; ms < 9000; ms += 250) poll(ms, "8");
    EXPECT_EQ(idle_ms(Cause::unknown), 4000);
    EXPECT_EQ(idle_ms(Cause::synthesis), 500);
    EXPECT_EQ(idle_ms(Cause::no_jobs), 3000);
}

}  // namespace
}  // namespace millrace::testing
