// What a circuit logs, and why its job failed, may both quote an input. A host with a key leaves `log` and `message`
// empty, and writes `encrypted_log` and `encrypted_message`.
#include "coordinator/store/columns.hpp"
#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

std::string read_log(Database& database, const Cipher& cipher, JobId job, const std::string& column) {
    const std::vector<std::string> texts = split_texts(column);
    std::string log;
    for (std::size_t index = 0; index + 1 < texts.size(); index += 2) {
        const Place place{Place::Kind::log, job, std::strtoull(texts[index].c_str(), nullptr, 10)};
        const auto part = decrypt_text(database, cipher, place, texts[index + 1]);
        log += part.value_or("(This part of the log is damaged, or was encrypted with an earlier farm_key_file.)\n");
    }
    return log;
}

}  // namespace

std::optional<std::string> decrypt_text(Database& database, const Cipher& cipher, const Place& place,
                                        const std::string& encrypted) {
    auto plain = cipher.decrypt(place, encrypted);
    if (!plain) check_key(database, cipher);
    return plain;
}

std::string decrypt_message(Database& database, const Cipher& cipher, JobId job, const std::string& encrypted) {
    return decrypt_text(database, cipher, {Place::Kind::message, job}, encrypted)
        .value_or("the job failed, and the cause is damaged or was encrypted with an earlier farm_key_file");
}

void append_log(Database& database, const Cipher& cipher, JobId job, std::uint32_t partition, const std::string& log) {
    if (log.empty()) return;
    if (!cipher.has_key()) {
        database.run("UPDATE jobs SET log = log || ? WHERE id = ?", log, job);
        return;
    }
    const std::array texts{std::to_string(partition), cipher.encrypt({Place::Kind::log, job, partition}, log)};
    database.run("UPDATE jobs SET encrypted_log = encrypted_log || ? WHERE id = ?", join_texts(texts), job);
}

void end_locked_job(Database& database, const Cipher& cipher, JobId job, std::uint32_t partition, Ending ending) {
    append_log(database, cipher, job, partition, std::exchange(ending.log, {}));
    if (auto* failure = std::get_if<Failure>(&ending.outcome); failure != nullptr && cipher.has_key()) {
        database.run("UPDATE jobs SET encrypted_message = ? WHERE id = ?",
                     cipher.encrypt({Place::Kind::message, job}, std::exchange(failure->message, {})), job);
    }
    ending.ended_ms = now_ms(database);
    job_tables::end_job(database, job, ending);
    database.run("DELETE FROM queue WHERE job = ?", job);
}

void end_job(Database& database, const Cipher& cipher, JobId job, const Ending& ending) {
    begin_with_key(database, cipher);
    if (database.number("SELECT true FROM jobs WHERE id = ? AND ended_ms IS NULL FOR NO KEY UPDATE", job) != 0)
        end_locked_job(database, cipher, job, 0, ending);
    database.script("COMMIT");
    notify(database, job);
}

std::optional<FoundJob> find_job(Database& database, const Cipher& cipher, JobId job) {
    // The job may expire between the reads.
    database.script(std::string("BEGIN ISOLATION LEVEL REPEATABLE READ;") + allow_slow_replies_sql);
    std::optional<FoundJob> found = job_tables::find_job(database, job);
    if (found && found->ending) {
        const Rows rows = database.query("SELECT encrypted_log, encrypted_message FROM jobs WHERE id = ?", job);
        rows->next();
        found->ending->log += read_log(database, cipher, job, rows->text(0));
        if (auto* failure = std::get_if<Failure>(&found->ending->outcome); failure != nullptr && !rows->is_null(1))
            failure->message = decrypt_message(database, cipher, job, rows->text(1));
    }
    database.script("COMMIT");
    return found;
}

}  // namespace millrace::store::postgres
