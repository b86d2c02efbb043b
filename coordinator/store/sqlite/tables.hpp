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

}  // namespace millrace::store::sqlite
