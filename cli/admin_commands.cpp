#include "cli/admin_commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/command_io.hpp"
#include "cli/status_text.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"
#include "common/formats/json_output.hpp"
#include "common/status_json/status_json.hpp"

namespace millrace::cli {
namespace {

using client::Client;
using namespace std::chrono_literals;

std::chrono::milliseconds read_interval(const std::string& text) {
    constexpr std::uint64_t least_ms = 10, most_ms = std::uint64_t{24} * 60 * 60 * 1000;
    const auto ms = parse_duration_ms(text);
    if (ms && *ms >= least_ms && *ms <= most_ms) return std::chrono::milliseconds(*ms);
    fail(Fault::input, "--interval is '{}', but must be a time from 10ms to 1d, such as 500ms or 5s", printable(text));
}

std::string status_report(bool json) {
    const protocol::Status status = with_client([](Client& client) { return client.status(); });
    return json ? json_line(status_to_json(status)) : status_to_text(status);
}

/// Once there has been a report, the cluster's absence is something to show, and no reason to stop.
[[noreturn]] void watch_status(std::chrono::milliseconds interval, bool json) {
    const bool redraws = !json && ::isatty(STDOUT_FILENO) != 0;
    const std::string clear_screen = redraws ? "\x1b[H\x1b[2J" : "", gap = json || redraws ? "" : "\n";
    print_result(clear_screen + status_report(json));
    for (;;) {
        std::this_thread::sleep_for(interval);
        std::string report;
        try {
            report = status_report(json);
        } catch (const Error& error) {
            fmt::print(stderr, "{}error: {}\n", clear_screen, error.what());
            continue;
        }
        print_result(fmt::format("{}{}{}", clear_screen, gap, report));
    }
}

/// Lists up to `count` jobs, in as many requests as that takes.
std::vector<protocol::JobSummary> newest_jobs(Client& client, const JobsOptions& options, std::uint64_t count) {
    std::vector<protocol::JobSummary> jobs;
    protocol::ListJobs request{.before = options.before, .with_finished = options.all};
    while (jobs.size() < count) {
        request.limit = std::min<std::uint64_t>(count - jobs.size(), protocol::max_listed_jobs);
        auto page = client.list_jobs(request);
        std::move(page.begin(), page.end(), std::back_inserter(jobs));
        if (page.size() < request.limit) break;
        request.before = jobs.back().job;
    }
    return jobs;
}

bool worker_is_drained(const protocol::Status& status, std::int32_t pid) {
    const auto worker = std::find_if(status.workers.begin(), status.workers.end(),
                                     [&](const protocol::WorkerStatus& other) { return other.pid == pid; });
    if (worker == status.workers.end()) {
        fail(Fault::job, "worker {} has exited, and whichever takes its place is not drained. See `millrace status`",
             pid);
    }
    if (worker->state == "idle" || worker->state == "busy") fail(Fault::job, "worker {} was resumed meanwhile", pid);
    return worker->state != "draining" && worker->partitions == 0;
}

/// A new coordinator takes jobs again, so it is told to drain too.
void drain_and_wait(Client& client, const protocol::Drain& request) {
    ProgressMeter meter;
    const auto draw = meter.drawer();
    for (std::int32_t told_pid = 0;;) {
        const protocol::Status status = client.status();
        if (std::exchange(told_pid, status.coordinator_pid) != status.coordinator_pid) {
            client.drain(request);
            continue;
        }
        if (request.worker_pid) {
            if (worker_is_drained(status, *request.worker_pid)) return;
        } else {
            if (status.state == "serving") fail(Fault::job, "the cluster was resumed meanwhile");
            if (status.load.unfinished_jobs == 0) return;
        }
        if (draw) draw({.stage = fmt::format("draining; {} jobs are unfinished", status.load.unfinished_jobs)});
        std::this_thread::sleep_for(100ms);
    }
}

}  // namespace

int run_status(const StatusOptions& options, bool json) {
    if (options.watch) watch_status(read_interval(options.interval), json);
    return print_result(status_report(json));
}

int run_jobs(const JobsOptions& options, bool json) {
    if (options.only) {
        const auto job = with_client([&](Client& client) { return client.list_jobs({.only = options.only}); }).at(0);
        return print_result(json ? json_line(job_to_json(job)) : job_to_text(job));
    }
    // The extra one tells whether there is another page.
    auto jobs = with_client([&](Client& client) { return newest_jobs(client, options, options.limit + 1ULL); });
    const bool has_more = jobs.size() > options.limit;
    if (has_more) jobs.pop_back();
    print_result(json ? json_line(jobs_to_json(jobs)) : jobs_to_table(jobs));
    if (has_more && !json) fmt::print(stderr, "For older jobs, add --before {}\n", jobs.back().job);
    return 0;
}

int run_drain(const DrainOptions& options) {
    const protocol::Drain request{.worker_pid = options.worker_pid};
    with_client([&](Client& client) { options.wait ? drain_and_wait(client, request) : client.drain(request); });
    return 0;
}

int run_resume(std::optional<std::int32_t> worker_pid) {
    with_client([&](Client& client) { client.drain({.worker_pid = worker_pid, .resume = true}); });
    return 0;
}

}  // namespace millrace::cli
