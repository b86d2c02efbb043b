#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <sstream>

#include "cli/timeline/report.hpp"
#include "cli/timeline/verdict.hpp"
#include "common/formats/json.hpp"
#include "common/timeline/mark.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::timeline {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Lines = std::vector<std::string>;

Analysis analysed(const std::string& text) { return analyse(parse_log(text)); }
Json parsed(const std::string& text) { return read_json(testing::file_with(text)); }
std::string starved() { return testing::read_file(testing::data_path("timeline/starved.log")); }

std::string at(Millis ms, const std::string& event, const std::string& rest) {
    return fmt::format("TIMELINE,{},{},{}\n", ms, event, rest);
}

std::string during(Millis begin_ms, Millis end_ms, const std::string& stage, const std::string& rest) {
    return at(begin_ms, stage + "_START", rest) + at(end_ms, stage + "_END", rest);
}

Lines lines_of(const std::string& text) {
    Lines lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

std::string joined(const Lines& lines, const std::string& before = "", const std::string& after = "\n") {
    std::string text;
    for (const std::string& line : lines) text.append(before).append(line).append(after);
    return text;
}

void expect_holds(const Json& got, const Json& wanted) {
    if (wanted.kind == Json::Kind::number) {
        EXPECT_NEAR(std::stod(got.text), std::stod(wanted.text), 0.001);
    }
    for (std::size_t i = 0; i < wanted.items.size(); ++i) {
        const Json* item = wanted.keys.empty() ? &got.items.at(i) : got.find(wanted.keys[i]);
        ASSERT_NE(item, nullptr);
        expect_holds(*item, wanted.items[i]);
    }
}

TEST(Timeline, GivesTheKnownFiguresOfAStarvedDevice) {
    const Analysis analysis = analysed(starved());
    expect_holds(parsed(json_report(analysis)), read_json(MappedFile(testing::data_path("timeline/starved.json"))));
    EXPECT_EQ(analysis.total.gaps.between_proofs.count + analysis.total.gaps.within_proof.count, 149);
    EXPECT_NEAR(analysis.total.seconds_per_proof(analysis.total.span_ms), 611.3 / 15, 1e-6);
    EXPECT_NEAR(analysis.total.seconds_per_proof(analysis.total.busy_ms), 550.8 / 15, 1e-6);
    EXPECT_THAT(text_report(analysis),
                ::testing::AllOf(HasSubstr("unknown by kernel time"), HasSubstr("Bottleneck: synthesis")));
}

TEST(Timeline, ReadsALogHoweverItWasKept) {
    const std::string wanted = json_report(analysed(starved()));
    Lines lines = lines_of(starved());
    EXPECT_EQ(json_report(analysed(joined(lines, "Mar 03 10:00:00 gpu1 cuzk[812]: ", "\r\n"))), wanted);
    EXPECT_EQ(json_report(analysed(joined(lines, "\x1b[32m", "\x1b[0m \r"))), wanted);
    EXPECT_EQ(json_report(analysed(joined(lines, R"({"log":")", "\\n\",\"stream\":\"stderr\"}\n"))), wanted);
    std::reverse(lines.begin(), lines.end());
    EXPECT_EQ(json_report(analysed(joined(lines))), wanted);
    std::shuffle(lines.begin(), lines.end(), std::mt19937(1));
    EXPECT_EQ(json_report(analysed(joined(lines))), wanted);
    std::sort(lines.begin(), lines.end());
    EXPECT_EQ(json_report(analysed(joined(lines))), wanted);
}

TEST(Timeline, ReadsTheLinesThatItWrites) {
    const Clock::time_point when(std::chrono::microseconds(1'234'999));
    EXPECT_EQ(mark("CLUSTER_START", no_job, "", when), "TIMELINE,1234,CLUSTER_START,-");
    EXPECT_EQ(analysed(mark("GPU_START", "j", "worker=1", when) + "\n" +
                       mark("GPU_END", "j", "worker=1", when + std::chrono::seconds(2)))
                  .total.busy_ms,
              2000);
}

TEST(Timeline, AddsUpTheRunsBetweenRestarts) {
    const Analysis twice = analysed(starved() + starved());
    EXPECT_EQ(twice.log.runs.size(), 2);
    EXPECT_EQ(twice.total.span_ms, 2 * 611'300);
    EXPECT_EQ(twice.total.gaps.all.count, 2 * 149);

    const std::string before = during(5000, 6000, "GPU", "a,worker=0") + at(6100, "GPU_START", "b,worker=0");
    const Analysis other_jobs = analysed(before + during(100, 400, "GPU", "c,worker=0"));
    EXPECT_EQ(other_jobs.total.span_ms, 1300);
    EXPECT_EQ(other_jobs.spans.without_end.size(), 1);
    EXPECT_EQ(analysed(before + at(9000, "CLUSTER_START", "-") + during(9100, 9400, "GPU", "b,worker=0")).total.span_ms,
              1300);
}

TEST(Timeline, TakesALateLineForNoRestart) {
    const Analysis analysis = analysed(during(5000, 6000, "GPU", "a,worker=0,partition=1") +
                                       during(0, 1000, "GPU", "a,worker=0,partition=0"));
    EXPECT_EQ(analysis.log.runs.size(), 1);
    EXPECT_EQ(analysis.total.gaps.within_proof.total_ms, 4000);
}

TEST(Timeline, CountsWhatItLeavesOut) {
    const Analysis analysis =
        analysed(at(5, "GPU_END", "a") + during(10, 20, "GPU", "b,batch") + at(20, "GPU_END", "b") +
                 at(30, "GPU_START", "c") + during(40, 50, "GPU", "d") + at(60, "GPU_PICKUP", "e") +
                 at(61, "NEWS", "e") + "TIMELINE,soon,GPU_END,c\nTIMELINE,7");
    expect_holds(parsed(json_report(analysis)),
                 parsed(R"({"partitions": 2, "span_ms": 40, "missing_starts": 1, "missing_ends": 2, "repeated_lines": 1,
                            "malformed_lines": 2, "unknown_events": 1, "gaps": {"causes": {"unknown": {"total_ms": 20}}}})"));
    EXPECT_THAT(text_report(analysis), HasSubstr("2 device starts with no end"));
}

TEST(Timeline, PairsARetryThatStartsAsTheLastAttemptEnds) {
    const Analysis analysis = analysed(at(0, "GPU_START", "a,worker=0") + at(10, "GPU_START", "a,worker=0") +
                                       at(10, "GPU_END", "a,worker=0") + at(30, "GPU_END", "a"));
    EXPECT_EQ(analysis.total.partitions, 2);
    EXPECT_EQ(analysis.total.busy_ms, 30);
    EXPECT_EQ(analysis.total.gaps.all.count, 0);
}

TEST(Timeline, AgreesWithACountOfEveryMillisecond) {
    constexpr Millis horizon_ms = 8000;
    for (unsigned seed = 0; seed < 100; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Millis grain_ms = seed % 2 == 0 ? 1 : 100;
        const auto below = [&](Millis bound) { return static_cast<Millis>(random() % bound) / grain_ms * grain_ms; };
        std::map<unsigned, std::vector<int>> devices;  // 0 idle, 1 busy, 2 in a kernel
        std::string text;
        const unsigned partitions = 1 + random() % 25;
        for (unsigned i = 0; i < partitions; ++i) {
            const unsigned device = random() % 3;
            const Millis begin = below(horizon_ms - 1000), end = begin + grain_ms + below(800),
                         kernel = begin + below(end - begin);
            const std::string task =
                fmt::format("j{},partition={},attempt=0,device=d{},worker={}", i / 4, i, device, random() % 2);
            text += during(begin, end, "GPU", task) + during(kernel, end, "KERNEL", task) +
                    during(below(begin + 1), begin, "SYNTH", task);
            std::vector<int>& states = devices.try_emplace(device, horizon_ms).first->second;
            for (Millis ms = begin; ms < end; ++ms) states[ms] = std::max(states[ms], ms < kernel ? 1 : 2);
        }
        Millis busy_ms = 0, kernel_ms = 0, gap_ms = 0, longest_ms = 0;
        std::array<std::uint64_t, 5> buckets{};
        for (const auto& [device, states] : devices) {
            Millis idle_ms = 0;
            for (auto state = std::find_if(states.begin(), states.end(), [](int each) { return each > 0; });
                 state != states.end(); ++state) {
                if (*state > 0 && idle_ms > 0) {
                    ++buckets[(idle_ms >= 100) + (idle_ms >= 500) + (idle_ms >= 1000) + (idle_ms >= 2000)];
                    gap_ms += idle_ms;
                    longest_ms = std::max(longest_ms, idle_ms);
                }
                idle_ms = *state > 0 ? 0 : idle_ms + 1;
                busy_ms += *state > 0;
                kernel_ms += *state == 2;
            }
        }
        Lines lines = lines_of(text);
        std::shuffle(lines.begin(), lines.end(), random);
        const Figures total = analysed(joined(lines)).total;
        EXPECT_EQ(total.partitions, partitions);
        EXPECT_EQ(total.busy_ms, busy_ms);
        EXPECT_EQ(total.kernel_ms, kernel_ms);
        EXPECT_EQ(total.span_ms, busy_ms + gap_ms);
        EXPECT_EQ(total.gaps.max_ms, longest_ms);
        EXPECT_EQ(total.gaps.buckets, buckets);
        for (const Tally& cause : total.gaps.causes) gap_ms -= cause.total_ms;
        EXPECT_EQ(gap_ms, 0);
    }
}

/// The device is idle from 1000 to 2000, and job b's partition ends that.
Analysis with_gap(const std::string& lines) {
    return analysed(at(0, "JOB_SUBMIT", "a,partitions=1") + during(0, 0, "SYNTH", "a,attempt=0") +
                    during(0, 1000, "GPU", "a,attempt=0") + lines + during(2000, 3000, "GPU", "b,attempt=0"));
}

std::string job_b(Millis submitted_ms, Millis synthesised_ms) {
    return at(submitted_ms, "JOB_SUBMIT", "b,partitions=1") +
           during(synthesised_ms - 50, synthesised_ms, "SYNTH", "b,attempt=0");
}

void expect_cause(const Analysis& analysis, const ByCause<Millis>& ms, const std::string& cause,
                  const std::string& advice) {
    const Gap& gap = analysis.devices.at(0).gaps.at(0);
    EXPECT_EQ(gap.ms_by_cause, ms);
    EXPECT_EQ(name_of(gap.cause()), cause);
    EXPECT_FALSE(gap.within_proof);
    EXPECT_EQ(judge(analysis).bottleneck, cause);
    EXPECT_THAT(judge(analysis).advice, HasSubstr(advice));
}

TEST(GapCause, IsNoJobsUntilOneIsSubmittedEvenWhileAKeyLoads) {
    expect_cause(with_gap(during(1100, 1700, "KEY_LOAD", "-,circuit=1") + job_b(1900, 1990)), {900, 90, 0, 10, 0, 0},
                 "no_jobs", "While jobs waited, synthesis cost 90 ms");
}

TEST(GapCause, IsSynthesisWhileAJobHasNothingReady) {
    expect_cause(with_gap(job_b(500, 1990)), {0, 990, 0, 10, 0, 0}, "synthesis", "synthesis_slots");
}

TEST(GapCause, IsMemoryWhileTheBudgetHoldsSynthesisBack) {
    expect_cause(with_gap(job_b(500, 2000) + during(800, 1950, "MEMORY_WAIT", "-")), {0, 50, 950, 0, 0, 0}, "memory",
                 "memory_budget");
}

TEST(GapCause, IsMemoryWhileThePacerBacksOff) {
    expect_cause(with_gap(job_b(500, 2000) + at(900, "PACE", "-,node=0,limit=2,reason=upload") +
                          at(1800, "PACE", "-,node=0,limit=3,reason=starved")),
                 {0, 200, 800, 0, 0, 0}, "memory", "bandwidth");
}

TEST(GapCause, IsUploadOnceThePartitionIsReady) {
    expect_cause(with_gap(job_b(500, 900) + during(950, 2000, "UPLOAD", "b,attempt=0")), {0, 0, 0, 1000, 0, 0},
                 "upload", "pin_segments");
    expect_cause(with_gap(job_b(500, 900) + during(1900, 2000, "UPLOAD", "b,attempt=0")), {0, 0, 0, 1000, 0, 0},
                 "upload", "slow to pass them on");
}

TEST(GapCause, IsKeyLoadWhileThePartitionWaitsForThisDevicesKey) {
    expect_cause(with_gap(job_b(500, 900) + during(1000, 1800, "KEY_LOAD", "b,attempt=0,circuit=2") +
                          during(1000, 2000, "KEY_LOAD", "-,circuit=2,device=other")),
                 {0, 0, 0, 200, 800, 0}, "key_load", "keys");
}

TEST(Verdict, LooksAtKernelsNotAtWorkers) {
    const std::string hold = during(0, 1000, "GPU", "a");
    EXPECT_EQ(judge(analysed(hold + during(0, 990, "KERNEL", "a"))).bottleneck, "device");
    EXPECT_EQ(judge(analysed(hold + during(0, 460, "KERNEL", "a"))).bottleneck, "host");
    EXPECT_EQ(judge(analysed(hold + during(0, 500, "UPLOAD", "a") + during(500, 960, "KERNEL", "a"))).bottleneck,
              "upload");
    EXPECT_EQ(judge(analysed(at(0, "SYNTH_START", "a"))).bottleneck, "none");
}

TEST(Verdict, AdvisesFewerSynthesesWhenTheySlowEachOther) {
    Lines lines;
    for (Millis i = 0; i < 16; ++i) {
        const Millis begin = std::min<Millis>(i, 8) * 1000 + 100'000, end = begin + (i < 8 ? 800 : 2000 + 100 * i);
        lines.push_back(during(begin, end, "SYNTH", fmt::format("a,partition={}", i)) +
                        during(end, end + 50, "GPU", fmt::format("a,partition={}", i)));
    }
    EXPECT_THAT(judge(analysed(joined(lines))).advice, HasSubstr("run fewer at once"));
}

TEST(Timeline, CountsThePiecesOfAPhaseAsOne) {
    std::string text;
    for (Millis i = 1; i <= 20; ++i) {
        const std::string task = fmt::format("a,partition={},attempt=0,phase=ntt", i);
        text += during(100 * i, 100 * i + i, "KERNEL", task) + during(100 * i + 50, 100 * i + 50 + i, "KERNEL", task);
    }
    const Spread ntt = analysed(text).total.phases.at(0);
    EXPECT_THAT((std::array{ntt.min_ms, ntt.median_ms, ntt.p95_ms, ntt.max_ms}), ElementsAre(2, 20, 38, 40));
}

TEST(Reports, KeepALogsTextAsText) {
    const std::string name = "</script><img src=x>\"\\\a\xff\xc2\x9b\xc3\xa9";
    const std::string task = fmt::format("{0},partition={0},device={0},phase={0}", name);
    const Analysis analysis = analysed(during(0, 10, "GPU", task) + during(0, 10, "KERNEL", task));
    const std::string safe = "</script><img src=x>\"\\\\x07\\x9b\xc3\xa9";
    EXPECT_THAT(text_report(analysis), HasSubstr("Device " + safe + "\n"));
    EXPECT_EQ(parsed(json_report(analysis)).find("devices")->items.at(0).find("device")->text, safe);
    EXPECT_EQ(parsed(perfetto_trace(analysis)).find("traceEvents")->items.back().find("name")->text, safe);

    const std::string page = html_report(analysis, name);
    EXPECT_THAT(page, Not(HasSubstr("<img")));
    const std::size_t data = page.find("{\"title\"");
    EXPECT_EQ(parsed(page.substr(data, page.find("</script>") - data)).find("title")->text, safe);
}

TEST(Reports, PutNoTwoOverlappingSlicesOnOneThreadOfATrace) {
    const Json trace = parsed(perfetto_trace(analysed(starved())));
    std::map<std::string, Millis> free_us, total_us;
    for (const Json& event : trace.find("traceEvents")->items) {
        if (event.find("ph")->text != "X") continue;
        const Millis begin_us = std::stoll(event.find("ts")->text), length_us = std::stoll(event.find("dur")->text);
        EXPECT_LE(std::exchange(free_us[event.find("tid")->text], begin_us + length_us), begin_us);
        total_us[event.find("cat")->text] += length_us;
    }
    EXPECT_EQ(total_us["device"], 550'800'000);
    EXPECT_EQ(total_us["gaps"], 60'500'000);
}

TEST(Reports, AreWellFormedForADamagedLog) {
    const std::string text =
        starved().substr(0, 1500) + at(70'000, "PACE", "-,reason=upload") + at(70'001, "CLUSTER_START", "-");
    EXPECT_EQ(testing::count_refused_mutations(text, 200,
                                               [](const std::string& damaged) {
                                                   const Analysis analysis = analysed(damaged);
                                                   parsed(json_report(analysis));
                                                   parsed(perfetto_trace(analysis));
                                                   html_report(analysis, "log");
                                               }),
              0);
}

TEST(Timeline, AnEmptyQueueAfterACrashLoopIsNotUnknownAndAFailedJobIsNoProof) {
    const auto job = [](Millis ms, const std::string& name, const std::string& outcome) {
        return at(ms, "JOB_SUBMIT", name + ",partitions=1") +
               during(ms, ms + 100, "GPU", name + ",partition=0,attempt=0,device=cpu") +
               at(ms + 100, "JOB_END", name + ",outcome=" + outcome);
    };
    const Analysis analysis =
        analysed(job(0, "a", "proved") + at(200, "JOB_SUBMIT", "b,partitions=1") +
                 at(210, "GPU_PICKUP", "b,partition=0,attempt=0,device=cpu") + at(700, "JOB_END", "b,outcome=failed") +
                 job(40'000, "c", "failed") + job(40'100, "d", "proved"));
    const auto idle_ms = [&](Cause cause) {
        return analysis.total.gaps.causes[static_cast<std::size_t>(cause)].total_ms;
    };
    EXPECT_EQ(idle_ms(Cause::unknown), 500);
    EXPECT_EQ(idle_ms(Cause::no_jobs), 39'400);
    EXPECT_EQ(analysis.total.proofs, 2);
    EXPECT_THAT(text_report(analysis), HasSubstr("2 failed or cancelled jobs"));
}

}  // namespace
}  // namespace millrace::timeline
