#include <atomic>

#include "common/os/random_bytes.hpp"
#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/postgres/libpq.hpp"
#include "coordinator/store/postgres/route.hpp"
#include "coordinator/store/postgres/session.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store {
namespace {

using namespace std::chrono_literals;
using postgres::Session;

/// Each of its four connections has a purpose, so that no large transfer or lock delays a heartbeat: `watch_`
/// heartbeats, listens and reads small rows; `results_` reads results; `changes_` adds and ends jobs; `claims_` takes
/// and delivers work.
class PostgresQueue final : public SharedQueue {
public:
    PostgresQueue(QueueSettings settings, const Post& post)
        : settings_(std::move(settings)),
          cipher_(read_farm_key(settings_.key_file)),
          post_(post),
          watch_(session(15s, true), post),
          results_(session(15s, false), post),
          changes_(session(60s, false), post),
          claims_(session(60s, false), post) {
        require_key_over_tcp();
    }

    void add_job(StoredJob job, Then<Admitted> then) override {
        // An idempotency key makes the call safe to repeat.
        if (!job.idempotency_key) job.idempotency_key = '\x01' + random_token();
        changes_.submit({then, [this, job = std::move(job)](Database& database) {
                             if (const std::uint64_t now = connections_; skipped_at_ != now) {
                                 postgres::skip_ids(database);
                                 skipped_at_ = now;
                             }
                             return postgres::add_job(database, cipher_, job);
                         }});
    }
    void end_job(JobId job, Ending ending, Then<Nothing> then) override {
        changes_.submit({then, [this, job, ending = std::move(ending)](Database& database) {
                             postgres::end_job(database, cipher_, job, ending);
                         }});
    }
    void find_by_key(UserId user, std::string key, Then<std::optional<Admitted>> then) override {
        watch_.submit({then, [this, user, key](Database& database) {
                           return postgres::find_by_key(database, cipher_, user, key);
                       }});
    }
    void find_job(JobId job, Then<std::optional<FoundJob>> then) override {
        results_.submit({then, [this, job](Database& database) { return postgres::find_job(database, cipher_, job); }});
    }
    void list_jobs(JobQuery query, Then<std::vector<ListedJob>> then) override {
        watch_.submit(
            {then, [this, query](Database& database) { return postgres::list_jobs(database, cipher_, query); }});
    }
    void expire(std::uint64_t lifetime_ms, Then<std::uint64_t> then) override {
        changes_.submit({then, [lifetime_ms](Database& database) {
                             return job_tables::expire(database, postgres::now_ms(database) - lifetime_ms);
                         }});
    }

    void identify(Then<std::uint64_t> then) override {
        watch_.submit({then, [this](Database&) { return identity_.load(); }});
    }
    void claim(ClaimRequest demand, Then<std::vector<Claim>> then) override {
        claims_.submit({then, [this, demand = std::move(demand)](Database& database) {
                            return postgres::claim(database, cipher_, settings_, demand);
                        }});
    }
    void fetch_input(Claim claim, std::function<Descriptor()> create, Then<protocol::SharedDescriptor> then) override {
        claims_.submit({then, [this, claim = std::move(claim), create = std::move(create)](Database& database) {
                            Descriptor file = create();
                            postgres::fetch_input(database, cipher_, claim, file);
                            return protocol::share(std::move(file));
                        }});
    }
    void deliver(std::vector<Delivery> deliveries, Then<std::vector<ClaimId>> then) override {
        claims_.submit({then, [this, deliveries = std::move(deliveries)](Database& database) {
                            return postgres::deliver(database, cipher_, settings_, deliveries);
                        }});
    }
    void heartbeat(Heartbeat heartbeat, Then<HeartbeatAnswer> then) override {
        watch_.submit({then, [this, heartbeat = std::move(heartbeat)](Database& database) {
                           // The farm may have got a key since this host connected.
                           postgres::check_key(database, cipher_);
                           HeartbeatAnswer answer = postgres::heartbeat(database, settings_, heartbeat, !has_beaten_);
                           has_beaten_ = true;
                           return answer;
                       }});
    }
    void watch(std::vector<JobId> jobs, Then<std::vector<JobId>> then) override {
        watch_.submit({then, [jobs = std::move(jobs)](Database& database) { return postgres::watch(database, jobs); }});
    }

private:
    Session::Settings session(std::chrono::seconds silence, bool listens) {
        return {settings_.url, silence, settings_.patience,
                [this, listens](Database& database) {
                    require_key_over_tcp();  // A service file may have changed.
                    check_identity(database);
                    ++connections_;
                    if (listens) database.script(postgres::listen_sql);
                },
                [this](const std::string& payload) {
                    const JobId job = std::strtoull(payload.c_str(), nullptr, 10);
                    post_(job == 0 ? settings_.on_queued : [on_ended = settings_.on_ended, job] { on_ended(job); });
                }};
    }

    void require_key_over_tcp() const {
        if (cipher_.has_key() || !postgres::route_of(settings_.url).uses_tcp) return;
        fail(Fault::input,
             "a host that reaches its store over TCP needs a farm_key_file, to keep witnesses from the database. Copy "
             "that file from another host of the farm, or make the first with `openssl rand -hex 32`");
    }

    /// In another farm, the ids of the claims that this host holds would mean other jobs.
    void check_identity(Database& database) {
        const std::uint64_t found = postgres::open_schema(database, cipher_);
        if (std::uint64_t known = 0; !identity_.compare_exchange_strong(known, found) && known != found)
            fail(Fault::system, "{} now holds another farm than before. Restart this host to join it", database.name());
    }

    QueueSettings settings_;
    postgres::Cipher cipher_;
    Post post_;
    std::atomic<std::uint64_t> identity_ = 0;
    /// Any new connection may be to a restored database. Only `changes_`'s thread uses `skipped_at_`.
    std::atomic<std::uint64_t> connections_ = 0;
    std::uint64_t skipped_at_ = 0;
    /// Only `watch_`'s thread uses it.
    bool has_beaten_ = false;
    Session watch_, results_, changes_, claims_;
};

}  // namespace

std::unique_ptr<SharedQueue> open_postgres_queue(const QueueSettings& settings, const Post& post) {
    postgres::Libpq::get();
    return std::make_unique<PostgresQueue>(settings, post);
}

}  // namespace millrace::store
