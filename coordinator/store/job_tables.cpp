#include "coordinator/store/job_tables.hpp"

#include <unistd.h>

#include "common/os/checksum.hpp"
#include "common/os/random_bytes.hpp"
#include "coordinator/store/columns.hpp"

namespace millrace::store::job_tables {

using namespace protocol;
using protocol::PartitionResult;

namespace {

/// Small enough that submissions queued behind the deletion are not kept waiting.
constexpr std::int64_t expired_at_once = 200;

Failure failure_in(const Rows& rows, int column) {
    return {static_cast<Fault>(rows->integer(column)), rows->text(column + 2),
            static_cast<Reason>(rows->integer(column + 1))};
}

std::int64_t checksum_of_result(JobId job, std::uint32_t index, const PartitionResult& result) {
    const std::array<std::uint64_t, 3> place{job, index, static_cast<std::uint64_t>(result.proof.curve)};
    std::uint64_t checksum = checksum_of(std::as_bytes(std::span(place)));
    checksum = checksum_of(std::as_bytes(std::span(result.proof.bytes)), checksum);
    return static_cast<std::int64_t>(checksum_of(std::as_bytes(std::span(result.proof.publics)), checksum));
}

}  // namespace

std::int64_t random_id_gap() { return 1 + (random_value<std::uint64_t>() >> 24); }

std::optional<Admitted> find_by_key(Database& database, UserId user, const std::string& idempotency_key) {
    const Rows same = database.query(
        "SELECT id, content_sha256, circuit_name, key_sha256 FROM jobs WHERE \"user\" = ? AND idempotency_key = ?",
        user, idempotency_key);
    return same->next() ? std::optional(Admitted{static_cast<JobId>(same->integer(0)), false, same->text(1),
                                                 same->text(2), same->text(3)})
                        : std::nullopt;
}

std::map<std::uint32_t, PartitionResult> partitions_of(Database& database, JobId job) {
    std::map<std::uint32_t, PartitionResult> partitions;
    const Rows rows = database.query(
        "SELECT number, curve, proof, publics, device, timings, uploaded_bytes, checksum FROM partitions WHERE job = ?",
        job);
    while (rows->next()) {
        const auto index = static_cast<std::uint32_t>(rows->integer(0));
        PartitionResult result{
            {static_cast<CurveId>(rows->integer(1)), items_of<std::uint8_t>(rows->blob(2)),
             items_of<Scalar>(rows->blob(3))},
            {rows->text(4), split_timings(rows->text(5)), static_cast<std::uint64_t>(rows->integer(6))}};
        // Version 1 stored no checksum.
        if (rows->is_null(7) || rows->integer(7) == checksum_of_result(job, index, result))
            partitions[index] = std::move(result);
    }
    return partitions;
}

void put_partition(Database& database, JobId job, std::uint32_t index, const PartitionResult& result) {
    database.run("INSERT INTO partitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", job, index,
                 result.proof.curve, std::as_bytes(std::span(result.proof.bytes)),
                 std::as_bytes(std::span(result.proof.publics)), result.timings.device,
                 join_timings(result.timings.timings), result.timings.uploaded_bytes,
                 checksum_of_result(job, index, result));
}

void end_job(Database& database, JobId job, const Ending& ending) {
    if (database.run("UPDATE jobs SET ended_ms = ?, log = coalesce(log, '') || ? WHERE id = ? AND ended_ms IS NULL",
                     ending.ended_ms, ending.log, job) == 0)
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
    const Rows rows = database.query(
        "SELECT \"user\", ended_ms, log, fault, reason, message, timings, key_format, device, description, partitions, "
        "key_sha256 FROM jobs WHERE id = ?",
        job);
    if (!rows->next()) return std::nullopt;
    FoundJob found{.user = static_cast<UserId>(rows->integer(0))};
    if (rows->is_null(1)) return found;
    found.ending = {.log = rows->text(2), .ended_ms = rows->integer(1)};
    if (!rows->is_null(3)) {
        found.ending->outcome = failure_in(rows, 3);
        return found;
    }
    JobResult result{.timings = split_timings(rows->text(6)),
                     .device = rows->text(8),
                     .description = rows->text(9),
                     .key_format = static_cast<KeyFormat>(rows->integer(7)),
                     .key_sha256 = rows->text(11)};
    for (auto& [index, partition] : partitions_of(database, job)) {
        result.uploaded_bytes += partition.timings.uploaded_bytes;
        result.proofs.push_back(std::move(partition.proof));
        result.partitions.push_back(std::move(partition.timings));
    }
    if (std::ssize(result.proofs) != rows->integer(10))
        fail(Fault::system, "the job's result was damaged in {}. Submit the job again, under another id",
             database.name());
    found.ending->outcome = std::move(result);
    return found;
}

std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query) {
    // Each form has an index that gives its rows in order, so none reads more than it must.
#define MILLRACE_LISTED                                                                                             \
    "SELECT id, \"user\", circuit_name, priority, partitions, submitted_ms, deadline_ms, ended_ms, fault, reason, " \
    "message, key_sha256 FROM jobs "
#define MILLRACE_PAGE "id BETWEEN ?2 AND ?3 ORDER BY id DESC LIMIT ?4"
    const char* const sql =
        !query.with_finished ? MILLRACE_LISTED
            "INDEXED BY jobs_by_end WHERE ended_ms IS NULL AND \"user\" = coalesce(?1, \"user\") AND " MILLRACE_PAGE
        : query.user ? MILLRACE_LISTED "WHERE \"user\" = ?1 AND " MILLRACE_PAGE
                     : MILLRACE_LISTED "WHERE " MILLRACE_PAGE;
#undef MILLRACE_LISTED
#undef MILLRACE_PAGE
    std::vector<ListedJob> jobs;
    const JobId last = query.only.value_or(query.before ? *query.before - 1 : INT64_MAX);
    for (const Rows rows = database.query(sql, query.user, query.only.value_or(0), last, query.limit); rows->next();) {
        JobSummary summary{.user = static_cast<UserId>(rows->integer(1)),
                           .circuit = rows->text(2),
                           .priority = priority_of(rows->integer(3)),
                           .partitions = static_cast<std::uint32_t>(rows->integer(4)),
                           .submitted_ms = rows->integer(5),
                           .deadline_ms = rows->optional_integer(6),
                           .ended_ms = rows->optional_integer(7),
                           .key_sha256 = rows->text(11)};
        if (!rows->is_null(8)) summary.failure = failure_in(rows, 8);
        jobs.push_back({static_cast<JobId>(rows->integer(0)), std::move(summary)});
    }
    if (query.only && !jobs.empty() && jobs[0].summary.ended_ms) {
        jobs[0].summary.result_bytes = database.number(
            "SELECT coalesce(length(log), 0) + (SELECT coalesce(sum(length(proof) + length(publics)), 0) "
            "FROM partitions WHERE job = id) FROM jobs WHERE id = ?",
            *query.only);
    }
    return jobs;
}

void adopt_tokenless_jobs(Database& database) {
    database.run(R"(UPDATE jobs SET "user" = ?1 WHERE "user" = ?2 AND NOT EXISTS (
                        SELECT 1 FROM jobs AS own WHERE own."user" = ?1 AND own.idempotency_key = jobs.idempotency_key))",
                 UserId{::geteuid()}, token_user);
}

std::uint64_t expire(Database& database, UnixMs ended_before_ms) {
    return database.run(
        "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended_ms < ? ORDER BY ended_ms LIMIT ?)",
        ended_before_ms, expired_at_once);
}

}  // namespace millrace::store::job_tables
