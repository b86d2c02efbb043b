#include "coordinator/store/sqlite/sqlite_store.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "coordinator/store/call.hpp"
#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/sqlite/commit_count.hpp"
#include "coordinator/store/sqlite/schema.hpp"
#include "coordinator/store/sqlite/sqlite_database.hpp"
#include "coordinator/store/sqlite/tables.hpp"

namespace millrace::store {
namespace {

/// Calls that arrive during one commit share the next, so a slow disk costs latency and not throughput.
class SqliteStore final : public Store {
public:
    SqliteStore(const std::optional<std::string>& path, Post post, bool has_files)
        : database_(path), post_(std::move(post)) {
        if (path) commits_.emplace(*path);
        sqlite::open_schema(database_, {has_files, commits_ ? commits_->read() : 0});
        if (!path) return;
        first_id_ = sqlite::last_job_id(database_) + job_tables::random_id_gap();
        thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    }

    Snapshot load() override { return sqlite::load(database_); }

    void put_circuit(StoredCircuit circuit, Then<Nothing> then) override {
        submit({then, [circuit = std::move(circuit)](Database& database) { sqlite::put_circuit(database, circuit); }});
    }
    void erase_circuit(CircuitId id, Then<Nothing> then) override {
        submit({then, [id](Database& database) { sqlite::erase_circuit(database, id); }});
    }
    void add_job(StoredJob job, Then<Admitted> then) override {
        submit({then, [this, job = std::move(job)](Database& database) {
                    return sqlite::add_job(database, job, first_id_);
                }});
    }
    void put_partition(JobId job, std::uint32_t index, protocol::PartitionResult result, Then<Nothing> then) override {
        submit({then, [job, index, result = std::move(result)](Database& database) {
                    job_tables::put_partition(database, job, index, result);
                }});
    }
    void end_job(JobId job, Ending ending, Then<Nothing> then) override {
        submit(
            {then, [job, ending = std::move(ending)](Database& database) { sqlite::end_job(database, job, ending); }});
    }
    void add_event(protocol::ClusterEvent event, Then<Nothing> then) override {
        submit({then, [event = std::move(event)](Database& database) { sqlite::add_event(database, event); }});
    }

    void find_by_key(UserId user, std::string key, Then<std::optional<Admitted>> then) override {
        submit({then, [user, key = std::move(key)](Database& database) {
                    return job_tables::find_by_key(database, user, key);
                }});
    }
    void find_job(JobId job, Then<std::optional<FoundJob>> then) override {
        submit({then, [job](Database& database) { return job_tables::find_job(database, job); }});
    }
    void list_jobs(JobQuery query, Then<std::vector<ListedJob>> then) override {
        submit({then, [query](Database& database) { return job_tables::list_jobs(database, query); }});
    }
    void expire(std::uint64_t lifetime_ms, Then<std::uint64_t> then) override {
        submit({then, [this, lifetime_ms](Database& database) {
                    const std::uint64_t count = job_tables::expire(database, unix_now_ms() - lifetime_ms);
                    // The write-ahead log still holds what their circuits printed.
                    if (count > 0 && !checkpoint_due_) checkpoint_due_ = checkpointed_ + std::chrono::minutes(1);
                    return count;
                }});
    }
    void settle(Then<Nothing> then) override {
        submit({then, [this](Database&) { checkpoint_due_ = Clock::time_point::min(); }});
    }
    void flush(Then<Nothing> then) override {
        submit({then, [](Database&) {}});
    }

private:
    using Clock = std::chrono::steady_clock;

    void submit(Call call) {
        if (!thread_.joinable()) return commit({&call, 1});
        const std::lock_guard lock(mutex_);
        queue_.push_back(std::move(call));
        queued_.notify_one();
    }

    void work(const std::stop_token& stop) {
        for (std::unique_lock lock(mutex_); queued_.wait(lock, stop, [this] { return !queue_.empty(); }); lock.lock()) {
            const std::vector<Call> calls = std::exchange(queue_, {});
            lock.unlock();
            commit(calls);
        }
    }

    void commit(std::span<const Call> calls) {
        std::vector<Call::Answer> answers;
        try {
            const std::int64_t changes_before = database_.total_changes();
            database_.run("BEGIN");
            for (const Call& call : calls) answers.push_back(call.work(database_));
            const bool counts = commits_ && database_.total_changes() != changes_before;
            const std::int64_t count =
                counts ? database_.number("UPDATE cluster SET commits = commits + 1 RETURNING commits") : 0;
            database_.run("COMMIT");
            if (counts) commits_->write(count);
        } catch (const std::exception&) {
            database_.roll_back();
            // Retry one at a time, so that one bad call does not fail the others.
            if (calls.size() > 1) {
                for (const Call& call : calls) commit({&call, 1});
                return;
            }
            answers = {calls.front().fail(Failure::current("using " + database_.name()))};
        }
        if (checkpoint_due_ && Clock::now() >= *checkpoint_due_ && database_.checkpoint()) {
            if (std::exchange(checkpoint_due_, std::nullopt) != Clock::time_point::min()) checkpointed_ = Clock::now();
        }
        for (Call::Answer& answer : answers) post_(std::move(answer));
    }

    SqliteDatabase database_;
    /// Unset for a database in memory.
    std::optional<sqlite::CommitCount> commits_;
    JobId first_id_ = 1;
    /// Due at once, to move in whatever a killed coordinator left in the write-ahead log.
    std::optional<Clock::time_point> checkpoint_due_ = Clock::time_point::min();
    Clock::time_point checkpointed_ = Clock::time_point::min();
    Post post_;
    std::mutex mutex_;
    std::condition_variable_any queued_;
    std::vector<Call> queue_;
    /// Declared last, so that it is joined first. It finishes the queue before it ends.
    std::jthread thread_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::optional<std::string>& path, Post post, bool has_files) {
    return std::make_unique<SqliteStore>(path, std::move(post), has_files);
}

}  // namespace millrace::store
