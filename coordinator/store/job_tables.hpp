#pragma once

#include "coordinator/store/database.hpp"
#include "coordinator/store/store.hpp"

/// Jobs and their results, in SQL that both databases take, within the caller's transaction.
namespace millrace::store::job_tables {

std::optional<Admitted> find_by_key(Database& database, UserId user, const std::string& idempotency_key);
void put_partition(Database& database, JobId job, std::uint32_t index, const scheduler::PartitionResult& result);
void end_job(Database& database, JobId job, const Ending& ending);
std::optional<FoundJob> find_job(Database& database, JobId job);
std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query);
std::uint64_t expire(Database& database, UnixMs ended_before_ms);
std::map<std::uint32_t, scheduler::PartitionResult> partitions_of(Database& database, JobId job);

}  // namespace millrace::store::job_tables
