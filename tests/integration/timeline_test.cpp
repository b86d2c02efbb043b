#include <csignal>

#include "common/formats/json.hpp"
#include "tests/integration/harness.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;

class TimelineCommand : public Programs {
protected:
    /// Proves three partitions, asks the cluster for its report, ends it, and expects the same of its log.
    Json report_of_a_job() {
        up();
        add("tiny", tiny_);
        EXPECT_TRUE(succeeded(result(submit({"tiny", tiny_.witness, tiny_.witness, tiny_.witness}))));
        // A worker's lines follow its proof.
        std::string asked;
        EXPECT_TRUE(eventually([&] {
            asked = run({"timeline", "--json"}).out;
            if (asked.empty()) return false;
            const Json so_far = parse_json(asked, "the report");
            return so_far.find("partitions")->text == "3" && so_far.find("missing_ends")->text == "0";
        }));
        up_->signal(SIGTERM);
        write_file(scratch_ / "up.log", std::exchange(up_, nullptr)->finish().err);
        EXPECT_EQ(run({"timeline", scratch_ / "up.log", "--json"}).out, asked);

        Json report = read_json(file_with(asked));
        for (const char* key : {"missing_starts", "malformed_lines", "unknown_events", "restarts"})
            EXPECT_EQ(report.find(key)->text, "0") << key;
        EXPECT_EQ(report.find("kernel_ms")->kind, Json::Kind::number);
        return report;
    }

    static Words phases_of(const Json& report) {
        Words names;
        for (const Json& phase : report.find("phases")->items) names.push_back(phase.find("name")->text);
        return names;
    }
};

TEST_F(TimelineCommand, GivesOneReportFromTheClusterAndFromItsLog) {
    EXPECT_THAT(phases_of(report_of_a_job()), ::testing::IsSupersetOf({"key_load", "job", "lease", "synthesis", "queue",
                                                                       "upload", "device", "ntt", "msm", "verify"}));
}

TEST_F(TimelineCommand, HasTheKernelPhasesOfAGpu) {
    use_fake_gpu("emulated_gpu");
    EXPECT_THAT(phases_of(report_of_a_job()),
                ::testing::IsSupersetOf({"upload", "unpack", "msm_witness", "ntt", "msm_h"}));
}

TEST_F(TimelineCommand, WritesItsFilesOnlyForALogThatItCanRead) {
    const fs::path log = scratch_ / "daemon.log", page = proof_, trace = publics_;
    write_file(log, "INFO nothing to see\n");
    EXPECT_TRUE(
        failed(run({"timeline", log, "--html", page, "--perfetto", trace}), 2, "daemon.log has no TIMELINE lines"));
    EXPECT_TRUE(no_outputs());
    EXPECT_TRUE(failed(run({"timeline"}), 1, "no cluster is running"));

    std::string utf16 = "\xff\xfe";
    for (const char character : read_file(data_path("timeline/starved.log"))) utf16.append({character, '\0'});
    write_file(log, utf16);
    EXPECT_TRUE(failed(run({"timeline", log, "--html", log}), 2, "daemon.log"));
    EXPECT_THAT(run({"timeline", log, "--html", page, "--perfetto", trace}).out, HasSubstr("90.1%"));
    EXPECT_THAT(read_file(page), HasSubstr("job-14 #9"));
    EXPECT_THAT(read_file(trace), HasSubstr("job-14 #9"));
}

}  // namespace
}  // namespace millrace::testing
