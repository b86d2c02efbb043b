#include <algorithm>
#include <thread>

#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {

void notify(Database& database, std::optional<JobId> ended_job) {
    const std::string payload = ended_job ? std::to_string(*ended_job) : "";
    database.run("SELECT pg_notify('millrace', ?)", literal(payload));
}

UnixMs now_ms(Database& database) { return database.number("SELECT (extract(epoch FROM now()) * 1000)::bigint"); }

void skip_ids(Database& database) {
    // Two hosts that did this at once could set the sequence back.
    database.script("BEGIN; SELECT pg_advisory_xact_lock(7883951835806786406)");
    database.run("SELECT setval('jobs_id_seq', nextval('jobs_id_seq') + ?)", job_tables::random_id_gap());
    database.script("COMMIT");
}

Admitted add_job(Database& database, const StoredJob& job) {
    const SharedInputs& inputs = *job.shared_inputs;
    database.script("BEGIN");
    const JobId id = database.number(
        R"(INSERT INTO jobs ("user", circuit_name, priority, submitted_ms, deadline_ms, idempotency_key, content_sha256,
                             partitions) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id)",
        job.user, job.circuit_name, job.priority, job.submitted_ms, job.deadline_ms, job.idempotency_key,
        job.content_sha256, inputs.files.size());
    if (id == 0) {
        database.script("COMMIT");
        const auto same = job_tables::find_by_key(database, job.user, *job.idempotency_key);
        return same ? *same : add_job(database, job);  // It may have expired just now.
    }
    for (std::uint32_t index = 0; index < inputs.files.size(); ++index) {
        std::vector<Scalar> blinding;
        if (!inputs.blindings.empty()) blinding = {inputs.blindings.at(index).r, inputs.blindings.at(index).s};
        database.run(R"(INSERT INTO queue (job, number, content, "user", rank, deadline_ms, input_name, input_bytes,
                                           blinding) VALUES (?, ?, ?, ?, -?, ?, ?, ?, ?))",
                     id, index, literal(inputs.content), job.user, job.priority, job.deadline_ms,
                     job.input_names.at(index), inputs.files[index].bytes().size(), std::as_bytes(std::span(blinding)));
        put_input(database, id, index, inputs.files[index]);
    }
    database.script("COMMIT");
    // Waking every host costs more than the rest of a submission. While a line of such partitions waits, none is idle.
    constexpr unsigned long_line = 32;
    database.run(R"(SELECT pg_notify('millrace', '') WHERE (SELECT job FROM queue
                        WHERE holder IS NULL AND content = ?::text AND rank = -? AND job < ?
                        ORDER BY deadline_ms DESC, job DESC, number DESC OFFSET ? LIMIT 1) IS NULL)",
                 literal(inputs.content), job.priority, id, long_line);
    return {id, true, job.content_sha256};
}

void end_job(Database& database, JobId job, Ending ending) {
    ending.ended_ms = now_ms(database);
    database.script("BEGIN");
    job_tables::end_job(database, job, ending);
    database.run("DELETE FROM queue WHERE job = ?", job);
    database.script("COMMIT");
    notify(database, job);
}

std::vector<ListedJob> list_jobs(Database& database, const JobQuery& query) {
    std::vector<ListedJob> jobs = job_tables::list_jobs(database, query);
    const std::string ids = array_of(jobs, &ListedJob::id);
    const Rows rows = database.query(
        "SELECT id, proved, proved > 0 OR EXISTS (SELECT FROM queue WHERE job = id AND holder IS NOT NULL) FROM jobs "
        "WHERE id = ANY (?::bigint[]) ORDER BY id DESC",
        literal(ids));
    for (auto job = jobs.begin(); rows->next();) {
        while (job->id != static_cast<JobId>(rows->integer(0))) ++job;
        job->summary.proved = job->summary.failure ? 0 : rows->integer(1);
        job->is_running = rows->integer(2) != 0;
    }
    return jobs;
}

std::vector<JobId> watch(Database& database, const std::vector<JobId>& jobs) {
    const std::string ids = array_text(jobs, [](JobId job) { return std::to_string(job); });
    // A job that is locked may be about to end unannounced. A delivery is worth waiting for, but a host that was cut
    // off in the middle of one is not: the next call finds what it did.
    constexpr unsigned max_tries = 20;
    for (unsigned tries = 1;; ++tries) {
        database.run(
            R"(UPDATE jobs SET watched = true WHERE id IN (
                   SELECT id FROM jobs WHERE id = ANY (?::bigint[]) AND NOT watched AND ended_ms IS NULL
                   FOR NO KEY UPDATE SKIP LOCKED) RETURNING set_config('synchronous_commit', 'off', true))",
            literal(ids));
        const Rows rows = database.query(
            R"(SELECT wanted, (SELECT watched FROM jobs WHERE id = wanted AND ended_ms IS NULL)
               FROM unnest(?::bigint[]) AS wanted)",
            literal(ids));
        std::vector<JobId> over;
        bool has_skipped = false;
        while (rows->next()) {
            if (rows->is_null(1)) over.push_back(rows->integer(0));
            has_skipped |= !rows->is_null(1) && rows->integer(1) == 0;
        }
        if (!has_skipped || tries == max_tries) return over;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

}  // namespace millrace::store::postgres
