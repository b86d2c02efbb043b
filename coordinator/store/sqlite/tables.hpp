#pragma once

#include "coordinator/store/database.hpp"
#include "coordinator/store/store.hpp"

/// What `Store` does beyond `job_tables`, within the caller's transaction.
namespace millrace::store::sqlite {

Snapshot load(Database& database);
void put_circuit(Database& database, const StoredCircuit& circuit);
void erase_circuit(Database& database, CircuitId id);
/// The highest job id ever given out.
JobId last_job_id(Database& database);
Admitted add_job(Database& database, const StoredJob& job, JobId lowest_id);

/// Also counts the job in the totals.
void end_job(Database& database, JobId job, const Ending& ending);
void add_event(Database& database, const protocol::ClusterEvent& event);
/// For the jobs of an older schema. A finished job's circuit may since have given its id to another.
void name_keys_of_unfinished_jobs(Database& database);

}  // namespace millrace::store::sqlite
