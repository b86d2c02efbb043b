#include "common/os/random_bytes.hpp"
#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

// Step n takes the schema from version n to n + 1. A released step never changes.
//
// `jobs` and `partitions` are encoded as SQLite's are. `queue` has a row for each partition that is not yet proved: its
// rank is minus its priority, a holder is a coordinator's epoch, and a blinding is r then s, little-endian. An input is
// cut into chunks, each a Zstandard frame. Every claim steps over the rows that have left the queue since its last
// vacuum, so vacuums do not pause.
//
// If `queue.is_encrypted`, each frame and any r and s are encrypted by `Cipher`. `encrypted_log` is a list of texts: a
// partition's number and its encrypted log, in turn. Step 3 renames a column that every claim and submission names, so
// that a host of an older release that is still connected can neither take an encrypted job nor add a plain one.
constexpr std::array steps{R"(
    CREATE TABLE farm (
        version bigint NOT NULL, identity bigint NOT NULL, swept_at timestamptz NOT NULL DEFAULT '-infinity',
        unfinished_jobs bigint NOT NULL DEFAULT 0, unfinished_partitions bigint NOT NULL DEFAULT 0
    );
    CREATE TABLE hosts (
        id bytea PRIMARY KEY, epoch bigint NOT NULL, seen_at timestamptz NOT NULL, alive_until timestamptz NOT NULL,
        contents text[] NOT NULL, name bytea NOT NULL, version bytea NOT NULL, state bytea NOT NULL,
        devices bytea NOT NULL, circuits bytea NOT NULL, claimed bigint NOT NULL, proved bigint NOT NULL
    );
    CREATE TABLE jobs (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "user" bigint NOT NULL, circuit_name bytea NOT NULL,
        priority bigint NOT NULL, submitted_ms bigint NOT NULL, deadline_ms bigint, idempotency_key bytea NOT NULL,
        content_sha256 bytea NOT NULL, partitions bigint NOT NULL, proved bigint NOT NULL DEFAULT 0,
        watched boolean NOT NULL DEFAULT false, ended_ms bigint, fault bigint, reason bigint, message bytea,
        log bytea NOT NULL DEFAULT '', timings bytea, key_format bigint, device bytea, description bytea,
        UNIQUE ("user", idempotency_key)
    ) WITH (autovacuum_vacuum_cost_delay = 0);
    CREATE INDEX ON jobs ("user", id);
    CREATE INDEX ON jobs (id) WHERE ended_ms IS NULL;
    CREATE INDEX ON jobs (ended_ms) WHERE ended_ms IS NOT NULL;
    CREATE TABLE partitions (
        job bigint REFERENCES jobs ON DELETE CASCADE, number bigint, curve bigint NOT NULL, proof bytea NOT NULL,
        publics bytea NOT NULL, device bytea NOT NULL, timings bytea NOT NULL, uploaded_bytes bigint NOT NULL,
        PRIMARY KEY (job, number)
    );
    CREATE TABLE queue (
        job bigint REFERENCES jobs ON DELETE CASCADE, number bigint, content text COLLATE "C" NOT NULL,
        "user" bigint NOT NULL, rank bigint NOT NULL, deadline_ms bigint, input_name bytea NOT NULL,
        input_bytes bigint NOT NULL, blinding bytea NOT NULL, attempt bigint NOT NULL DEFAULT 0, holder bigint,
        lease_until timestamptz, losses bigint NOT NULL DEFAULT 0, failed_at bigint[] NOT NULL DEFAULT '{}',
        PRIMARY KEY (job, number)
    ) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on);
    CREATE INDEX ON queue (content, rank, deadline_ms, job, number) WHERE holder IS NULL;
    CREATE INDEX ON queue (content, job, number) WHERE holder IS NULL;
    CREATE INDEX ON queue (content) WHERE failed_at <> '{}';
    CREATE INDEX ON queue (lease_until) WHERE holder IS NOT NULL;
    CREATE TABLE inputs (
        job bigint, number bigint, chunk bigint, frame bytea NOT NULL, PRIMARY KEY (job, number, chunk),
        FOREIGN KEY (job, number) REFERENCES queue ON DELETE CASCADE
    ) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_cost_delay = 0);
    ALTER TABLE inputs ALTER frame SET STORAGE EXTERNAL;
)",
                           R"(
    ALTER TABLE partitions ADD COLUMN checksum bigint;
)",
                           R"(
    ALTER TABLE farm ADD COLUMN key_id bytea NOT NULL DEFAULT '';
    ALTER TABLE jobs ADD COLUMN encrypted_digest bytea, ADD COLUMN encrypted_log bytea NOT NULL DEFAULT '',
        ADD COLUMN encrypted_message bytea;
    ALTER TABLE queue ADD COLUMN is_encrypted boolean NOT NULL DEFAULT false;
    ALTER TABLE queue RENAME COLUMN blinding TO r_and_s;
    CREATE UNLOGGED TABLE uptime (server_started_at timestamptz PRIMARY KEY, since timestamptz NOT NULL);
    CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE RETURN (extract(epoch FROM now()) * 1000)::bigint;
)",
                           R"(
ALTER TABLE jobs ADD COLUMN key_sha256 bytea NOT NULL DEFAULT '';
UPDATE jobs SET key_sha256 = convert_to(left(content, 64), 'UTF8') FROM queue WHERE job = id;
ALTER TABLE farm ADD COLUMN proved_jobs bigint NOT NULL DEFAULT 0, ADD COLUMN failed_jobs bigint NOT NULL DEFAULT 0,
    ADD COLUMN counted_until_ms bigint NOT NULL DEFAULT 0;
CREATE INDEX ON jobs ("user") WHERE ended_ms IS NULL;
DROP INDEX queue_content_rank_deadline_ms_job_number_idx;
CREATE INDEX ON queue (content, rank, "user", deadline_ms, job, number) WHERE holder IS NULL;
)"};

}  // namespace

std::uint64_t open_schema(Database& database, const Cipher& cipher) {
    // Hosts that start together take turns. The key is "millrace" as a number.
    database.script("BEGIN; SELECT pg_advisory_xact_lock(7883951835806786405)");
    if (database.number("SELECT count(*) FROM pg_catalog.pg_namespace WHERE nspname = 'millrace'") == 0)
        database.script("CREATE SCHEMA millrace");
    const bool is_new =
        database.number(
            "SELECT count(*) FROM pg_catalog.pg_tables WHERE schemaname = 'millrace' AND tablename = 'farm'") == 0;
    const std::int64_t version = is_new ? 0 : database.number("SELECT version FROM farm");
    if (version > std::ssize(steps)) {
        fail(Fault::system,
             "{} has version {}, from a later release of Millrace; this one reads up to version {}. Upgrade this host",
             database.name(), version, steps.size());
    }
    for (std::size_t step = version; step < steps.size(); ++step) database.script(steps.at(step));
    if (version == 1) job_tables::adopt_tokenless_jobs(database);
    if (is_new) database.run("INSERT INTO farm VALUES (0, ?)", random_value<std::int64_t>());
    database.run("UPDATE farm SET version = ?1 WHERE version <> ?1", steps.size());
    offer_key(database, cipher);
    note_return(database);
    const std::int64_t identity = database.number("SELECT identity FROM farm");
    database.script("COMMIT");
    return identity;
}

}  // namespace millrace::store::postgres
