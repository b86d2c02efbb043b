#include "coordinator/store/sqlite/schema.hpp"

#include <array>

#include "common/base/error.hpp"
#include "common/os/random_bytes.hpp"
#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/sqlite/tables.hpp"

namespace millrace::store::sqlite {
namespace {

/// "MLRC".
constexpr std::int64_t application_id = 0x4d4c5243;

// Step n takes a database from version n to n + 1. A released step never changes.
//
// Enums are stored as their numbers, and times as milliseconds since 1970. A proof is its affine A, B and C in
// Montgomery form; public signals are 32 bytes each; both are little-endian. A list of texts is each text's length, a
// colon, and the text. Timings are such a list, of names and milliseconds in turn.
constexpr std::array steps{R"(
    CREATE TABLE cluster (identity INTEGER NOT NULL) STRICT;
    CREATE TABLE circuits (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, removed INTEGER NOT NULL, automatic INTEGER NOT NULL,
        priority INTEGER NOT NULL, key TEXT NOT NULL, r1cs TEXT, source TEXT, source_is_program INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, user INTEGER NOT NULL, circuit INTEGER NOT NULL, circuit_name TEXT NOT NULL,
        priority INTEGER NOT NULL, submitted_ms INTEGER NOT NULL, deadline_ms INTEGER, idempotency_key TEXT,
        content_sha256 TEXT NOT NULL, shelf_name TEXT NOT NULL, produced INTEGER NOT NULL, partitions INTEGER NOT NULL,
        input_names TEXT NOT NULL, ended_ms INTEGER, fault INTEGER, reason INTEGER, message TEXT, log TEXT, timings TEXT,
        key_format INTEGER, device TEXT, description TEXT
    ) STRICT;
    CREATE UNIQUE INDEX jobs_by_key ON jobs (user, idempotency_key) WHERE idempotency_key IS NOT NULL;
    CREATE INDEX jobs_by_user ON jobs (user, id);
    CREATE INDEX jobs_by_end ON jobs (ended_ms);
    CREATE TABLE partitions (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, number INTEGER NOT NULL, curve INTEGER NOT NULL,
        proof BLOB NOT NULL, publics BLOB NOT NULL, device TEXT NOT NULL, timings TEXT NOT NULL,
        uploaded_bytes INTEGER NOT NULL, PRIMARY KEY (job, number)
    ) STRICT;
)",
                           R"(
    ALTER TABLE circuits ADD COLUMN filecoin TEXT NOT NULL DEFAULT '';
    ALTER TABLE circuits ADD COLUMN folder_stamp TEXT NOT NULL DEFAULT '';
    ALTER TABLE cluster ADD COLUMN commits INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN input_checksums BLOB NOT NULL DEFAULT x'';
    ALTER TABLE partitions ADD COLUMN checksum INTEGER;
)",
                           "ALTER TABLE circuits ADD COLUMN source_data TEXT",
                           R"(
ALTER TABLE circuits ADD COLUMN declared INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN key_sha256 TEXT NOT NULL DEFAULT '';
CREATE TABLE events (id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, kind INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
CREATE TABLE totals (proved INTEGER NOT NULL, failed INTEGER NOT NULL) STRICT;
INSERT INTO totals SELECT count(ended_ms) - count(fault), count(fault) FROM jobs;
)"};

}  // namespace

void open_schema(Database& database, const Evidence& evidence) {
    const std::int64_t version = database.number("PRAGMA user_version");
    const bool empty = database.number("SELECT count(*) FROM sqlite_schema") == 0 && version == 0;
    if (!empty && (database.number("PRAGMA application_id") != application_id || version < 1)) {
        fail(Fault::input, "{} is not Millrace's database. Move it away, or choose another MILLRACE_DIR",
             database.name());
    }
    if (version > std::ssize(steps)) {
        fail(Fault::input,
             "{} has version {}, from a later release of Millrace; this one reads up to version {}. Install that "
             "release again",
             database.name(), version, steps.size());
    }
    if (empty && evidence.has_files) {
        fail(Fault::input,
             "{} is empty, but its folder holds circuits or jobs' inputs. Restore it from a backup, or move the "
             "folder away to start with no circuits and no jobs",
             database.name());
    }
    if (const std::int64_t commits = version < 2 ? 0 : database.number("SELECT commits FROM cluster");
        commits < evidence.commits) {
        fail(Fault::input,
             "{0} lacks its last {1} changes, so its -wal file was lost or it is an older copy. Put the right files "
             "back. "
             "Or delete {0}-commits to go on with what it has, which erases the inputs and keys that it does not know",
             database.name(), evidence.commits - commits);
    }
    database.script(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608;");
    if (version == std::ssize(steps)) return;

    database.script("BEGIN IMMEDIATE");
    for (std::size_t step = version; step < steps.size(); ++step) database.script(steps.at(step));
    if (empty) database.run("INSERT INTO cluster (identity) VALUES (?)", random_value<std::int64_t>());
    if (version == 1) job_tables::adopt_tokenless_jobs(database);
    if (version < 4) name_keys_of_unfinished_jobs(database);
    database.script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", application_id, steps.size()));
}

}  // namespace millrace::store::sqlite
