#include "tests/coordinator/parts.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;
using store::Then;

/// A queue with one job of user 1's, which answers a read of its result only when the test says so.
struct SlowQueue : store::JobQueue {
    void add_job(store::StoredJob, Then<store::Admitted>) override { FAIL(); }
    void end_job(JobId, store::Ending, Then<store::Nothing>) override { FAIL(); }
    void find_by_key(UserId, std::string, Then<std::optional<store::Admitted>>) override { FAIL(); }
    void expire(std::uint64_t, Then<std::uint64_t> then) override { then(std::uint64_t{0}); }
    void identify(Then<std::uint64_t> then) override { then(std::uint64_t{0}); }
    void find_job(JobId, Then<std::optional<store::FoundJob>> then) override {
        answers_at_once ? then(store::FoundJob{1}) : reads.push_back(then);
    }
    void list_jobs(store::JobQuery, Then<std::vector<store::ListedJob>> then) override {
        then(std::vector<store::ListedJob>{{1, {.user = 1, .ended_ms = has_ended ? std::optional(1) : std::nullopt}}});
    }
    void watch(std::vector<JobId> jobs, Then<std::vector<JobId>> then) override {
        then(has_ended ? jobs : std::vector<JobId>());
    }

    void answer_read(const std::variant<Failure, std::optional<store::FoundJob>>& answer) {
        ASSERT_EQ(reads.size(), 1U);
        std::exchange(reads, {}).front()(answer);
    }

    bool has_ended = false, answers_at_once = false;
    std::vector<Then<std::optional<store::FoundJob>>> reads;
};

class JobServices : public ::testing::Test {
protected:
    const std::string job_ = JobIds(0).public_id(1);
    const store::FoundJob unfinished_{1}, proved_{1, store::Ending{JobResult{.device = "GPU-a"}}};
    EventLoop loop_;
    SlowQueue queue_;
    JobService service_{queue_, [] { return 1000; }};
    TestClient owner_{loop_}, other_{loop_};
};

TEST_F(JobServices, AResultIsReadOnceHoweverSlowTheReadAndHoweverManyWait) {
    queue_.has_ended = true;
    service_.serve(AwaitJob{job_}, owner_.call(1));
    service_.serve(AwaitJob{job_}, other_.call(2));
    for (int second = 0; second < 5; ++second) service_.tick();
    queue_.answer_read(proved_);
    EXPECT_EQ(owner_.answer<JobResult>().device, "GPU-a");
    EXPECT_EQ(other_.refusal(), Reason::no_such_job);
    EXPECT_TRUE(queue_.reads.empty());
}

TEST_F(JobServices, AWaitForTheEndAloneReadsNoResultEvenIfTheNotificationIsLost) {
    service_.serve(AwaitJob{job_, false}, owner_.call(1));
    service_.serve(AwaitJob{job_, false}, other_.call(2));
    EXPECT_EQ(other_.refusal(), Reason::no_such_job);
    EXPECT_FALSE(owner_.reply());
    queue_.has_ended = true;
    service_.tick();
    owner_.answer<Done>();
    EXPECT_TRUE(queue_.reads.empty());
}

TEST_F(JobServices, AJobThatEndsDuringAReadIsReadAgain) {
    service_.serve(AwaitJob{job_}, owner_.call());
    service_.on_ended(1);
    queue_.answer_read(unfinished_);
    EXPECT_FALSE(owner_.reply());
    queue_.answer_read(proved_);
    EXPECT_EQ(owner_.answer<JobResult>().device, "GPU-a");
}

TEST_F(JobServices, AWaitOutlastsAnAbsentDatabaseButNotAWrongPassword) {
    service_.serve(AwaitJob{job_}, owner_.call());
    queue_.answer_read(Failure{Fault::system, "", Reason::store_away});
    EXPECT_FALSE(owner_.reply());
    service_.tick();
    queue_.answer_read(Failure{Fault::system, "", Reason::cannot_start});
    EXPECT_EQ(owner_.refusal(), Reason::cannot_start);
}

TEST_F(JobServices, ALongLineOfLookUpsThatAreAnsweredAtOnceTakesNoStack) {
    JobFinder finder(queue_);
    unsigned answers = 0;
    for (JobId job = 0; job < 200'000; ++job) finder.find(job, [&](const auto&) { ++answers; });
    queue_.answers_at_once = true;
    queue_.reads.front()(unfinished_);
    EXPECT_EQ(answers, 200'001 - JobFinder::max_at_once);
}

}  // namespace
}  // namespace millrace::coordinator
