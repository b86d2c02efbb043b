#include "coordinator/store/sqlite_store.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "coordinator/store/schema.hpp"
#include "coordinator/store/tables.hpp"

namespace millrace::store {
namespace {

/// Calls that arrive during one commit share the next, so a slow disk costs latency and not throughput.
class SqliteStore final : public Store {
public:
    SqliteStore(const std::optional<std::string>& path, Post post) : database_(path), post_(std::move(post)) {
        open_schema(database_);
        if (path) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    }

    Snapshot load() override { return tables::load(database_); }

    void put_circuit(StoredCircuit circuit, Then<Nothing> then) override {
        call(std::move(then), [this, circuit = std::move(circuit)] { tables::put_circuit(database_, circuit); });
    }
    void erase_circuit(CircuitId id, Then<Nothing> then) override {
        call(std::move(then), [this, id] { tables::erase_circuit(database_, id); });
    }
    void add_job(StoredJob job, Then<Admitted> then) override {
        call(std::move(then), [this, job = std::move(job)] { return tables::add_job(database_, job); });
    }
    void put_partition(JobId job, std::uint32_t index, scheduler::PartitionResult result, Then<Nothing> then) override {
        call(std::move(then),
             [this, job, index, result = std::move(result)] { tables::put_partition(database_, job, index, result); });
    }
    void end_job(JobId job, Ending ending, Then<Nothing> then) override {
        call(std::move(then), [this, job, ending = std::move(ending)] { tables::end_job(database_, job, ending); });
    }
    void find_by_key(UserId user, std::string key, Then<std::optional<Admitted>> then) override {
        call(std::move(then), [this, user, key = std::move(key)] { return tables::find_by_key(database_, user, key); });
    }
    void find_job(JobId job, Then<std::optional<FoundJob>> then) override {
        call(std::move(then), [this, job] { return tables::find_job(database_, job); });
    }
    void list_jobs(JobQuery query, Then<std::vector<ListedJob>> then) override {
        call(std::move(then), [this, query] { return tables::list_jobs(database_, query); });
    }
    void expire(UnixMs ended_before_ms, Then<std::uint64_t> then) override {
        call(std::move(then), [this, ended_before_ms] { return tables::expire(database_, ended_before_ms); });
    }
    void flush(Then<Nothing> then) override {
        call(std::move(then), [] {});
    }

private:
    using Answer = std::function<void()>;

    struct Call {
        /// Each gives what to run on the coordinator's thread.
        std::function<Answer()> work;
        std::function<Answer(Failure)> fail;
    };

    template <class Value, class Work>
    void call(Then<Value> then, Work work) {
        Call call{
            [then, work = std::move(work)]() -> Answer {
                if constexpr (std::is_same_v<Value, Nothing>) {
                    work();
                    return [then] { then(Nothing{}); };
                } else {
                    return [then, value = work()]() mutable { then(std::move(value)); };
                }
            },
            [then](Failure failure) -> Answer { return [then, failure = std::move(failure)] { then(failure); }; }};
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
        std::vector<Answer> answers;
        try {
            database_.run("BEGIN");
            for (const Call& call : calls) answers.push_back(call.work());
            database_.run("COMMIT");
        } catch (const std::exception&) {
            database_.roll_back();
            // One at a time, so that only those fail that must.
            if (calls.size() > 1) {
                for (const Call& call : calls) commit({&call, 1});
                return;
            }
            answers = {calls.front().fail(Failure::current("using " + database_.name()))};
        }
        for (Answer& answer : answers) post_(std::move(answer));
    }

    Database database_;
    Post post_;
    std::mutex mutex_;
    std::condition_variable_any queued_;
    std::vector<Call> queue_;
    /// Last, so that it ends first. It finishes the queue.
    std::jthread thread_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::optional<std::string>& path, Post post) {
    return std::make_unique<SqliteStore>(path, std::move(post));
}

}  // namespace millrace::store
