#pragma once

#include "coordinator/store/database.hpp"
#include "coordinator/store/store.hpp"

/// Jobs and their results, in SQL that both databases take, within the caller's transaction.
namespace millrace::store::job_tables {

/// A database may come back without its latest jobs, from a backup or as a standby, and nothing in it shows that. So
/// whoever opens it skips this many ids, up to 2^40, before it adds a job. That allows about sixteen million openings.
std::int64_t random_id_gap();

std::optional<Admitted> find_by_key(Database& database, UserId user, const std::string& idempotency_key);
void put_partition(Database& database, JobId job, std::uint32_t index, const protocol::PartitionResult& result);
/// Appends the ending's log to what the job has logged so far.
void end_job(Database& database, JobId job, const Ending& ending);
std::optional<FoundJob> find_job(Database& database, JobId job);
std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query);
std::uint64_t expire(Database& database, UnixMs ended_before_ms);
/// Schema version 1 gave every HTTP job without a token to a placeholder user. This moves them to this process's user,
/// unless that user has another job with the same idempotency key.
void adopt_tokenless_jobs(Database& database);
/// The job's stored results, leaving out damaged ones.
std::map<std::uint32_t, protocol::PartitionResult> partitions_of(Database& database, JobId job);

}  // namespace millrace::store::job_tables
