#include <algorithm>
#include <thread>

#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

void enqueue(Database& database, const Cipher& cipher, const StoredJob& job, JobId id, std::uint32_t index) {
    const GivenInputs& inputs = *job.inputs;
    std::string r_and_s;
    if (!inputs.blindings.empty()) {
        const std::array scalars{inputs.blindings.at(index).r, inputs.blindings.at(index).s};
        r_and_s.assign(reinterpret_cast<const char*>(scalars.data()), sizeof(scalars));
        if (cipher.has_key()) r_and_s = cipher.encrypt({Place::Kind::blinding, id, index}, r_and_s);
    }
    database.run(R"(INSERT INTO queue (job, number, content, "user", rank, deadline_ms, input_name, input_bytes,
                                       r_and_s, is_encrypted) VALUES (?, ?, ?, ?, -?, ?, ?, ?, ?, ? <> 0))",
                 id, index, literal(inputs.content), job.user, job.priority, job.deadline_ms, job.input_names.at(index),
                 inputs.files[index].bytes().size(), r_and_s, cipher.has_key());
    put_input(database, cipher, id, index, inputs.files[index]);
}

}  // namespace

void notify(Database& database, std::optional<JobId> ended_job) {
    const std::string payload = ended_job ? std::to_string(*ended_job) : "";
    database.run("SELECT pg_notify('millrace', ?)", literal(payload));
}

UnixMs now_ms(Database& database) { return database.number("SELECT now_ms()"); }

void skip_ids(Database& database) {
    // Two hosts that did this at once could set the sequence back.
    database.script("BEGIN; SELECT pg_advisory_xact_lock(7883951835806786406)");
    database.run("SELECT setval('jobs_id_seq', nextval('jobs_id_seq') + ?)", job_tables::random_id_gap());
    database.script("COMMIT");
}

std::variant<Failure, Admitted> add_job(Database& database, const Cipher& cipher, const StoredJob& job) {
    const GivenInputs& inputs = *job.inputs;
    // The digest is encrypted, since it would give away an input that can be guessed.
    std::string digest = job.content_sha256;
    std::optional<std::string> encrypted_digest;
    if (cipher.has_key() && !digest.empty())
        encrypted_digest = cipher.encrypt({Place::Kind::digest, job.user}, std::exchange(digest, {}));
    begin_with_key(database, cipher);
    const JobId id = database.number(
        R"(INSERT INTO jobs ("user", circuit_name, priority, submitted_ms, deadline_ms, idempotency_key, content_sha256,
                             encrypted_digest, partitions, key_sha256)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id)",
        job.user, job.circuit_name, job.priority, job.submitted_ms, job.deadline_ms, job.idempotency_key, digest,
        encrypted_digest, inputs.files.size(), job.key_sha256);
    if (id == 0) {
        database.script("COMMIT");
        const auto same = find_by_key(database, cipher, job.user, *job.idempotency_key);
        if (same) return *same;
        return add_job(database, cipher, job);  // It may have expired just now.
    }
    if (job.user_limit) {
        const std::uint64_t queued = database.number(
            R"(SELECT sum(partitions - proved)::bigint FROM jobs WHERE "user" = ? AND ended_ms IS NULL)", job.user);
        if (queued > *job.user_limit) {
            database.script("ROLLBACK");
            return over_user_limit(*job.user_limit, queued - inputs.files.size());
        }
    }
    for (std::uint32_t index = 0; index < inputs.files.size(); ++index) enqueue(database, cipher, job, id, index);
    database.script("COMMIT");
    // Waking every host is costly, so skip it when many such partitions already wait: no host is idle then.
    constexpr unsigned long_line = 32;
    database.run(R"(SELECT pg_notify('millrace', '') WHERE (SELECT job FROM queue
                        WHERE holder IS NULL AND content = ?::text AND rank = -? AND "user" = ? AND job < ?
                        ORDER BY deadline_ms DESC, job DESC, number DESC OFFSET ? LIMIT 1) IS NULL)",
                 literal(inputs.content), job.priority, job.user, id, long_line);
    return Admitted{id, true, job.content_sha256};
}

std::optional<Admitted> find_by_key(Database& database, const Cipher& cipher, UserId user, const std::string& key) {
    std::optional<Admitted> same = job_tables::find_by_key(database, user, key);
    if (!same) return std::nullopt;
    const Rows rows = database.query("SELECT encrypted_digest FROM jobs WHERE id = ?", same->id);
    if (!rows->next()) return std::nullopt;
    if (rows->is_null(0)) return same;
    const auto digest = decrypt_text(database, cipher, {Place::Kind::digest, user}, rows->text(0));
    // A digest that cannot be decrypted matches no submission.
    same->content_sha256 = digest.value_or("unknown");
    return same;
}

std::vector<ListedJob> list_jobs(Database& database, const Cipher& cipher, const JobQuery& query) {
    std::vector<ListedJob> jobs = job_tables::list_jobs(database, query);
    const std::string ids = array_of(jobs, &ListedJob::id);
    const Rows rows = database.query(
        "SELECT id, proved, proved > 0 OR EXISTS (SELECT FROM queue WHERE job = id AND holder IS NOT NULL), "
        "encrypted_message, length(encrypted_log) FROM jobs WHERE id = ANY (?::bigint[]) ORDER BY id DESC",
        literal(ids));
    for (auto job = jobs.begin(); rows->next();) {
        while (job->id != static_cast<JobId>(rows->integer(0))) ++job;
        job->summary.proved = job->summary.failure ? 0 : rows->integer(1);
        job->is_running = rows->integer(2) != 0;
        job->summary.result_bytes += rows->integer(4);
        if (job->summary.failure && !rows->is_null(3))
            job->summary.failure->message = decrypt_message(database, cipher, job->id, rows->text(3));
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
