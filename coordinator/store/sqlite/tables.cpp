#include "coordinator/store/sqlite/tables.hpp"

#include "coordinator/store/columns.hpp"
#include "coordinator/store/job_tables.hpp"

namespace millrace::store::sqlite {
namespace {

std::optional<std::string> file_column(const std::optional<StoredFile>& file) {
    return file ? std::optional(join_file(*file)) : std::nullopt;
}

std::optional<StoredFile> optional_file(const Rows& rows, int column) {
    return rows->is_null(column) ? std::nullopt : std::optional(split_file(rows->text(column)));
}

/// An unfinished job's stored partitions. If one is damaged, all are erased, and so proved again.
std::map<std::uint32_t, protocol::PartitionResult> intact_partitions(Database& database, JobId job) {
    auto partitions = job_tables::partitions_of(database, job);
    if (std::ssize(partitions) == database.number("SELECT count(*) FROM partitions WHERE job = ?", job))
        return partitions;
    database.run("DELETE FROM partitions WHERE job = ?", job);
    return {};
}

}  // namespace

Snapshot load(Database& database) {
    Snapshot snapshot;
    if (const Rows rows = database.query("SELECT identity FROM cluster"); rows->next())
        snapshot.identity = rows->integer(0);
    for (const Rows rows = database.query(
             "SELECT id, name, removed, automatic, priority, key, r1cs, source, "
             "source_is_program, filecoin, folder_stamp, source_data, declared FROM circuits ORDER BY id");
         rows->next();) {
        snapshot.circuits.push_back({static_cast<CircuitId>(rows->integer(0)), rows->text(1), rows->integer(2) != 0,
                                     rows->integer(3) != 0, priority_of(rows->integer(4)), split_file(rows->text(5)),
                                     optional_file(rows, 6), optional_file(rows, 7), rows->integer(8) != 0,
                                     rows->text(9), rows->text(10), optional_file(rows, 11), rows->integer(12) != 0});
    }
    snapshot.ended = {static_cast<std::uint64_t>(database.number("SELECT proved FROM totals")),
                      static_cast<std::uint64_t>(database.number("SELECT failed FROM totals"))};
    for (const Rows rows = database.query("SELECT time_ms, kind, text FROM events ORDER BY id"); rows->next();) {
        const auto kind = std::clamp<std::int64_t>(rows->integer(1), 0, protocol::event_kind_names.size() - 1);
        snapshot.events.push_back({rows->integer(0), static_cast<protocol::ClusterEvent::Kind>(kind), rows->text(2)});
    }
    const Rows rows = database.query(
        "SELECT id, user, circuit, circuit_name, priority, submitted_ms, deadline_ms, shelf_name, produced, "
        "input_names, input_checksums, key_sha256 "
        "FROM jobs WHERE ended_ms IS NULL ORDER BY id");
    while (rows->next()) {
        snapshot.jobs.push_back({.id = static_cast<JobId>(rows->integer(0)),
                                 .user = static_cast<UserId>(rows->integer(1)),
                                 .circuit = static_cast<CircuitId>(rows->integer(2)),
                                 .circuit_name = rows->text(3),
                                 .priority = priority_of(rows->integer(4)),
                                 .submitted_ms = rows->integer(5),
                                 .deadline_ms = rows->optional_integer(6),
                                 .inputs_name = rows->text(7),
                                 .origin = rows->integer(8) != 0 ? JobOrigin::producer : JobOrigin::submitted,
                                 .input_names = split_texts(rows->text(9)),
                                 .proved = intact_partitions(database, rows->integer(0)),
                                 .input_checksums = items_of<std::uint64_t>(rows->blob(10)),
                                 .key_sha256 = rows->text(11)});
    }
    return snapshot;
}

void put_circuit(Database& database, const StoredCircuit& circuit) {
    // A name has one circuit, even if the write that removed the last one failed.
    if (!circuit.removed) database.run("UPDATE circuits SET removed = 1 WHERE name = ?", circuit.name);
    database.run("REPLACE INTO circuits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", circuit.id, circuit.name,
                 circuit.removed, circuit.automatic, circuit.priority, join_file(circuit.key),
                 file_column(circuit.r1cs), file_column(circuit.source), circuit.source_is_program, circuit.filecoin,
                 circuit.folder_stamp, file_column(circuit.source_data), circuit.declared);
}

void erase_circuit(Database& database, CircuitId id) {
    // A job whose ending could not be written still needs it after a restart.
    database.run(
        "DELETE FROM circuits WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE ended_ms IS NULL AND circuit = "
        "?1)",
        id);
}

JobId last_job_id(Database& database) { return database.number("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'"); }

Admitted add_job(Database& database, const StoredJob& job, JobId lowest_id) {
    if (auto same =
            job.idempotency_key ? job_tables::find_by_key(database, job.user, *job.idempotency_key) : std::nullopt)
        return *same;
    const JobId id = std::max(last_job_id(database) + 1, lowest_id);
    database.run(
        R"(INSERT INTO jobs (id, user, circuit, circuit_name, priority, submitted_ms, deadline_ms, idempotency_key,
                                      content_sha256, shelf_name, produced, partitions, input_names, input_checksums, key_sha256)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
        id, job.user, job.circuit, job.circuit_name, job.priority, job.submitted_ms, job.deadline_ms,
        job.idempotency_key, job.content_sha256, job.inputs_name, job.origin != JobOrigin::submitted,
        job.input_names.size(), join_texts(job.input_names), std::as_bytes(std::span(job.input_checksums)),
        job.key_sha256);
    return {id, true, job.content_sha256};
}

void end_job(Database& database, JobId job, const Ending& ending) {
    database.run(
        "UPDATE totals SET proved = proved + 1 - ?1, failed = failed + ?1 "
        "WHERE EXISTS (SELECT 1 FROM jobs WHERE id = ?2 AND ended_ms IS NULL)",
        std::holds_alternative<Failure>(ending.outcome), job);
    job_tables::end_job(database, job, ending);
}

void add_event(Database& database, const protocol::ClusterEvent& event) {
    database.run("INSERT INTO events (time_ms, kind, text) VALUES (?, ?, ?)", event.time_ms, event.kind, event.text);
    database.run("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", kept_events);
}

void name_keys_of_unfinished_jobs(Database& database) {
    for (const Rows rows = database.query("SELECT id, key FROM circuits"); rows->next();) {
        database.run("UPDATE jobs SET key_sha256 = ? WHERE ended_ms IS NULL AND circuit = ?",
                     split_file(rows->text(1)).sha256, rows->integer(0));
    }
}

}  // namespace millrace::store::sqlite
