#pragma once

#include "coordinator/store/database.hpp"
#include "coordinator/store/shared_queue.hpp"

/// What the calls of `SharedQueue` do to PostgreSQL's tables. Each is whole or undone, and safe to repeat.
///
/// A transaction locks jobs first, in order of id, and then their rows of the queue. Whatever locks rows of the queue
/// alone skips those that are locked. So nothing deadlocks.
namespace millrace::store::postgres {

/// Notifications on this channel are empty if there is something to claim, or else the id of a job that has ended. They
/// are sent after the commit, since commits that notify cannot share a flush.
inline constexpr const char* listen_sql = "LISTEN millrace";
void notify(Database& database, std::optional<JobId> ended_job);

/// Creates or upgrades the schema, and gives the farm's identity.
std::uint64_t open_schema(Database& database);

// jobs.cpp
/// The database's clock. A job ends and expires by it, since any one host's may be wrong.
UnixMs now_ms(Database& database);
/// Skips `job_tables::random_id_gap`.
void skip_ids(Database& database);
/// The job must have an idempotency key.
Admitted add_job(Database& database, const StoredJob& job);
void end_job(Database& database, JobId job, Ending ending);
std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query);
std::vector<JobId> watch(Database& database, const std::vector<JobId>& jobs);

// inputs.cpp
void put_input(Database& database, JobId job, std::uint32_t partition, const MappedFile& input);
void fetch_input(Database& database, const Claim& claim, const Descriptor& file);

// claims.cpp
std::vector<Claim> claim(Database& database, const QueueSettings& host, const Appetite& appetite);
std::vector<ClaimId> deliver(Database& database, const QueueSettings& host, std::vector<Delivery> deliveries);

// hosts.cpp
/// A coordinator's first beat frees the claims of the one that it replaces.
BeatAnswer beat(Database& database, const QueueSettings& host, const Beat& beat, bool is_first);

}  // namespace millrace::store::postgres
