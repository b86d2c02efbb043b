#pragma once

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "common/timeline/account.hpp"

namespace millrace::timeline {

/// A snapshot of what TIMELINE lines cannot tell, since a worker reports its lines only when a partition ends.
struct Sample {
    struct Worker {
        std::string pid, device;
        bool has_partitions = false, takes_work = false;
    };

    /// When the sample was taken, or a little earlier.
    Millis ms = 0;
    std::uint64_t unfinished_jobs = 0;
    bool loads_a_key = false;
    std::vector<Worker> workers;
};

struct Histogram {
    /// Each bucket's greatest time. The last bucket has the rest.
    static constexpr std::array<Millis, 19> bounds_ms{1,      2,       5,       10,      25,       50,     100,
                                                      250,    500,     1000,    2500,    5000,     10'000, 25'000,
                                                      60'000, 120'000, 300'000, 900'000, 3'600'000};

    std::array<std::uint64_t, bounds_ms.size() + 1> counts{};
    Millis total_ms = 0;

    void add(Millis ms);
};

struct Bar {
    Stage stage{};
    Millis begin_ms = 0;
    /// Empty until its end is known.
    std::optional<Millis> end_ms;
};

/// One attempt at one partition.
struct Row {
    std::string job, partition, attempt;
    std::vector<Bar> bars;
    std::string circuit;
    /// Tells jobs apart for a reader who may not see their ids. 0 if the job's submission was not seen.
    std::uint64_t job_number = 0;
    /// Whether its job has failed.
    bool has_failed = false;
};

/// A running cluster's timeline, fed incrementally. Its memory grows with the unfinished jobs, not with uptime.
class Live {
public:
    static constexpr std::size_t max_rows = 40;

    /// `lines`, from `parse_lines`, are all that arrived since the last call, and were fetched after the sample.
    void add(const Sample& sample, const Log& lines);

    /// Call it when the coordinator has restarted. What was under way then has no end, and begins again. Totals stay.
    void forget_unfinished();

    [[nodiscard]] Millis now_ms() const { return now_ms_; }
    [[nodiscard]] const std::map<std::string, DeviceAccount>& devices() const { return devices_; }
    /// By a stage's name. Kernels and the host's work go by "kernel_" or "host_" and their phase.
    [[nodiscard]] const std::map<std::string, Histogram>& phases() const { return phases_; }
    /// The most recently begun attempts, oldest first.
    [[nodiscard]] const std::deque<Row>& rows() const { return rows_; }

private:
    /// A job, a partition, an attempt, a stage, and what tells it from others of that stage.
    using SpanKey = std::tuple<std::string, std::string, std::string, Stage, std::string>;
    struct Job {
        Millis submitted_ms = 0;
        std::uint32_t unsynthesised = 0;
        std::string circuit;
        std::uint64_t number = 0;
    };
    struct Worker {
        std::string device;
        /// A worker starts its partitions in order, so none that it has yet to report began before this.
        Millis last_start_ms = 0;
        Millis reported_by_ms = 0;
        bool has_partitions = false;
    };

    void follow_jobs(const Event& event, const Log& lines);
    void follow_memory(const Event& event, const std::string& node);
    void follow_spans(const Event& event, const Log& lines);
    void end_span(const SpanKey& key, Period period, const std::string& device, const std::string& worker);
    void draw(const SpanKey& key, Millis begin_ms, std::optional<Millis> end_ms);
    void want(std::int64_t more_partitions, Millis ms);
    void end_job(const std::string& job, Millis ms);
    Row& add_row(const std::string& job, const std::string& partition, const std::string& attempt);
    void mark_as_failed(const std::string& job, Millis ms);
    void close_spans(const std::string& job, Millis ms);
    void forget_stale(const Sample& sample);
    void settle(const Sample& sample, Period tick);
    DeviceAccount& account_of(const std::string& device);

    Millis now_ms_ = 0, swept_ms_ = 0;
    std::map<std::string, DeviceAccount> devices_;
    std::map<std::string, Worker> workers_;
    std::map<std::string, Histogram> phases_;
    std::deque<Row> rows_;

    std::unordered_map<std::string, Job> jobs_;
    /// These jobs' spans stay open for a moment, since a worker's lines arrive after the job's end.
    std::deque<std::pair<std::string, Millis>> ended_jobs_;
    std::map<SpanKey, Millis> open_;
    /// Uploads and kernel phases come in pieces, all in one call, and count as their sum.
    std::map<SpanKey, Millis> ended_;

    std::int64_t unsynthesised_ = 0;
    std::uint64_t submitted_jobs_ = 0;
    /// Nodes that the pacer holds back, and "budget".
    std::set<std::string> memory_limits_;
    Millis demand_since_ms_ = 0, short_since_ms_ = 0;
    std::vector<Period> demand_, short_of_memory_, loading_key_;
};

}  // namespace millrace::timeline
