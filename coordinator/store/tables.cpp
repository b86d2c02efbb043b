#include "coordinator/store/tables.hpp"

#include <algorithm>
#include <cstring>

#include "coordinator/store/columns.hpp"

namespace millrace::store::tables {
namespace {

using namespace protocol;
using scheduler::PartitionResult;

/// Few enough that submissions behind them are not kept waiting.
constexpr std::int64_t expired_at_once = 200;

std::optional<std::string> file_column(const std::optional<StoredFile>& file) {
    return file ? std::optional(join_file(*file)) : std::nullopt;
}

std::optional<StoredFile> optional_file(const Rows& rows, int column) {
    return rows.is_null(column) ? std::nullopt : std::optional(split_file(rows.text(column)));
}

std::optional<UnixMs> optional_time(const Rows& rows, int column) {
    return rows.is_null(column) ? std::nullopt : std::optional(rows.integer(column));
}

Priority priority_in(const Rows& rows, int column) {
    return static_cast<Priority>(std::clamp<std::int64_t>(rows.integer(column), 0, priority_names.size() - 1));
}

template <class Item>
std::vector<Item> items_of(std::span<const std::byte> blob) {
    std::vector<Item> items(blob.size() / sizeof(Item));
    if (!items.empty()) std::memcpy(items.data(), blob.data(), items.size() * sizeof(Item));
    return items;
}

std::map<std::uint32_t, PartitionResult> partitions_of(Database& database, JobId job) {
    std::map<std::uint32_t, PartitionResult> partitions;
    Rows rows = database.query(
        "SELECT number, curve, proof, publics, device, timings, uploaded_bytes FROM partitions WHERE job = ?", job);
    while (rows.next()) {
        partitions[rows.integer(0)] = {
            {static_cast<CurveId>(rows.integer(1)), items_of<std::uint8_t>(rows.blob(2)),
             items_of<Scalar>(rows.blob(3))},
            {rows.text(4), split_timings(rows.text(5)), static_cast<std::uint64_t>(rows.integer(6))}};
    }
    return partitions;
}

Failure failure_in(const Rows& rows, int column) {
    return {static_cast<Fault>(rows.integer(column)), rows.text(column + 2),
            static_cast<Reason>(rows.integer(column + 1))};
}

}  // namespace

Snapshot load(Database& database) {
    Snapshot snapshot;
    if (Rows rows = database.query("SELECT identity FROM cluster"); rows.next()) snapshot.identity = rows.integer(0);
    for (Rows rows = database.query("SELECT id, name, removed, automatic, priority, key, r1cs, source, "
                                    "source_is_program FROM circuits ORDER BY id");
         rows.next();) {
        snapshot.circuits.push_back({static_cast<CircuitId>(rows.integer(0)), rows.text(1), rows.integer(2) != 0,
                                     rows.integer(3) != 0, priority_in(rows, 4), split_file(rows.text(5)),
                                     optional_file(rows, 6), optional_file(rows, 7), rows.integer(8) != 0});
    }
    Rows rows = database.query(
        "SELECT id, user, circuit, circuit_name, priority, submitted_ms, deadline_ms, shelf_name, produced, "
        "input_names "
        "FROM jobs WHERE ended_ms IS NULL ORDER BY id");
    while (rows.next()) {
        snapshot.jobs.push_back({.id = static_cast<JobId>(rows.integer(0)),
                                 .user = static_cast<UserId>(rows.integer(1)),
                                 .circuit = static_cast<CircuitId>(rows.integer(2)),
                                 .circuit_name = rows.text(3),
                                 .priority = priority_in(rows, 4),
                                 .submitted_ms = rows.integer(5),
                                 .deadline_ms = optional_time(rows, 6),
                                 .shelf_name = rows.text(7),
                                 .produced = rows.integer(8) != 0,
                                 .input_names = split_texts(rows.text(9)),
                                 .proved = partitions_of(database, rows.integer(0))});
    }
    return snapshot;
}

void put_circuit(Database& database, const StoredCircuit& circuit) {
    // A name has one circuit, even if the write that removed the last one failed.
    if (!circuit.removed) database.run("UPDATE circuits SET removed = 1 WHERE name = ?", circuit.name);
    database.run("REPLACE INTO circuits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", circuit.id, circuit.name, circuit.removed,
                 circuit.automatic, circuit.priority, join_file(circuit.key), file_column(circuit.r1cs),
                 file_column(circuit.source), circuit.source_is_program);
}

void erase_circuit(Database& database, CircuitId id) {
    // A job whose ending could not be written still needs it after a restart.
    database.run(
        "DELETE FROM circuits WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE ended_ms IS NULL AND circuit = "
        "?1)",
        id);
}

std::optional<Admitted> find_by_key(Database& database, UserId user, const std::string& idempotency_key) {
    Rows same = database.query("SELECT id, content_sha256 FROM jobs WHERE user = ? AND idempotency_key = ?", user,
                               idempotency_key);
    return same.next() ? std::optional(Admitted{static_cast<JobId>(same.integer(0)), false, same.text(1)})
                       : std::nullopt;
}

Admitted add_job(Database& database, const StoredJob& job) {
    if (auto same = job.idempotency_key ? find_by_key(database, job.user, *job.idempotency_key) : std::nullopt)
        return *same;
    database.run(
        "INSERT INTO jobs (user, circuit, circuit_name, priority, submitted_ms, deadline_ms, idempotency_key, "
        "content_sha256, "
        "shelf_name, produced, partitions, input_names) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        job.user, job.circuit, job.circuit_name, job.priority, job.submitted_ms, job.deadline_ms, job.idempotency_key,
        job.content_sha256, job.shelf_name, job.produced, job.input_names.size(), join_texts(job.input_names));
    return {static_cast<JobId>(database.last_row_id()), true, job.content_sha256};
}

void put_partition(Database& database, JobId job, std::uint32_t index, const PartitionResult& result) {
    database.run("INSERT OR IGNORE INTO partitions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", job, index, result.proof.curve,
                 std::as_bytes(std::span(result.proof.bytes)), std::as_bytes(std::span(result.proof.publics)),
                 result.timings.device, join_timings(result.timings.timings), result.timings.uploaded_bytes);
}

void end_job(Database& database, JobId job, const Ending& ending) {
    if (database.run("UPDATE jobs SET ended_ms = ?, log = ? WHERE id = ? AND ended_ms IS NULL", ending.ended_ms,
                     ending.log, job) == 0)
        return;
    if (const auto* failure = std::get_if<Failure>(&ending.outcome)) {
        database.run("UPDATE jobs SET fault = ?, reason = ?, message = ? WHERE id = ?", failure->fault, failure->reason,
                     failure->message, job);
        database.run("DELETE FROM partitions WHERE job = ?", job);
        return;
    }
    const auto& result = std::get<JobResult>(ending.outcome);
    database.run("UPDATE jobs SET timings = ?, key_format = ?, device = ?, description = ? WHERE id = ?",
                 join_timings(result.timings), result.key_format, result.device, result.description, job);
    for (std::uint32_t index = 0; index < result.proofs.size(); ++index) {
        put_partition(database, job, index, {result.proofs[index], result.partitions.at(index)});
    }
}

std::optional<FoundJob> find_job(Database& database, JobId job) {
    Rows rows = database.query(
        "SELECT user, ended_ms, log, fault, reason, message, timings, key_format, device, description, partitions FROM "
        "jobs WHERE id = ?",
        job);
    if (!rows.next()) return std::nullopt;
    FoundJob found{.user = static_cast<UserId>(rows.integer(0))};
    if (rows.is_null(1)) return found;
    found.ending = {.log = rows.text(2), .ended_ms = rows.integer(1)};
    if (!rows.is_null(3)) {
        found.ending->outcome = failure_in(rows, 3);
        return found;
    }
    JobResult result{.timings = split_timings(rows.text(6)),
                     .device = rows.text(8),
                     .description = rows.text(9),
                     .key_format = static_cast<KeyFormat>(rows.integer(7))};
    for (auto& [index, partition] : partitions_of(database, job)) {
        result.uploaded_bytes += partition.timings.uploaded_bytes;
        result.proofs.push_back(std::move(partition.proof));
        result.partitions.push_back(std::move(partition.timings));
    }
    if (std::ssize(result.proofs) != rows.integer(10))
        fail(Fault::system, "{} has lost part of a job's result", database.name());
    found.ending->outcome = std::move(result);
    return found;
}

std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query) {
    // Each form has an index that gives its rows in order, so none reads more than it must.
#define MILLRACE_LISTED                                                                                         \
    "SELECT id, user, circuit_name, priority, partitions, submitted_ms, deadline_ms, ended_ms, fault, reason, " \
    "message FROM jobs "
#define MILLRACE_PAGE "id BETWEEN ?2 AND ?3 ORDER BY id DESC LIMIT ?4"
    const char* const sql =
        !query.with_finished ? MILLRACE_LISTED
            "INDEXED BY jobs_by_end WHERE ended_ms IS NULL AND user = coalesce(?1, user) AND " MILLRACE_PAGE
        : query.user ? MILLRACE_LISTED "WHERE user = ?1 AND " MILLRACE_PAGE
                     : MILLRACE_LISTED "WHERE " MILLRACE_PAGE;
#undef MILLRACE_LISTED
#undef MILLRACE_PAGE
    std::vector<ListedJob> jobs;
    const JobId last = query.only.value_or(query.before ? *query.before - 1 : INT64_MAX);
    for (Rows rows = database.query(sql, query.user, query.only.value_or(0), last, query.limit); rows.next();) {
        JobSummary summary{.user = static_cast<UserId>(rows.integer(1)),
                           .circuit = rows.text(2),
                           .priority = priority_in(rows, 3),
                           .partitions = static_cast<std::uint32_t>(rows.integer(4)),
                           .submitted_ms = rows.integer(5),
                           .deadline_ms = optional_time(rows, 6),
                           .ended_ms = optional_time(rows, 7)};
        if (!rows.is_null(8)) summary.failure = failure_in(rows, 8);
        jobs.push_back({static_cast<JobId>(rows.integer(0)), std::move(summary)});
    }
    return jobs;
}

std::uint64_t expire(Database& database, UnixMs ended_before_ms) {
    return database.run(
        "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended_ms < ? ORDER BY ended_ms LIMIT ?)",
        ended_before_ms, expired_at_once);
}

}  // namespace millrace::store::tables
