#pragma once

#include "coordinator/store/sqlite.hpp"
#include "coordinator/store/store.hpp"

/// What each call of `Store` does to SQLite's tables, within the caller's transaction.
namespace millrace::store::tables {

Snapshot load(Database& database);
void put_circuit(Database& database, const StoredCircuit& circuit);
void erase_circuit(Database& database, CircuitId id);
std::optional<Admitted> find_by_key(Database& database, UserId user, const std::string& idempotency_key);
Admitted add_job(Database& database, const StoredJob& job);
void put_partition(Database& database, JobId job, std::uint32_t index, const scheduler::PartitionResult& result);
void end_job(Database& database, JobId job, const Ending& ending);
std::optional<FoundJob> find_job(Database& database, JobId job);
std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query);
std::uint64_t expire(Database& database, UnixMs ended_before_ms);

}  // namespace millrace::store::tables
