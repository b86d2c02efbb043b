// A host's heartbeat. Every time here is the database's.
#include "coordinator/store/columns.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

/// Gives the claims that are no longer this host's.
std::vector<ClaimId> renew(Database& database, const QueueSettings& host, const std::vector<ClaimId>& held) {
    if (held.empty()) return {};
    const std::string jobs = array_of(held, &ClaimId::job), numbers = array_of(held, &ClaimId::partition),
                      attempts = array_of(held, &ClaimId::attempt);
    const Rows rows = database.query(
        R"(WITH held AS (
               SELECT * FROM unnest(?1::bigint[], ?2::bigint[], ?3::bigint[]) WITH ORDINALITY AS h (job, number, attempt, place)
           ), renewed AS (
               UPDATE queue SET holder = ?4, lease_until = now() + ?5 * interval '1 ms' WHERE (job, number) IN (
                   SELECT job, number FROM held JOIN queue USING (job, number, attempt) WHERE coalesce(holder, ?4) = ?4
                   FOR UPDATE OF queue SKIP LOCKED)
           ) SELECT place FROM held WHERE NOT EXISTS (
               SELECT FROM queue WHERE (job, number, attempt) = (held.job, held.number, held.attempt)
                                       AND coalesce(holder, ?4) = ?4))",
        literal(jobs), literal(numbers), literal(attempts), host.epoch, host.lease.count());
    std::vector<ClaimId> lost;
    while (rows->next()) lost.push_back(held.at(rows->integer(0) - 1));
    return lost;
}

/// Gives the epoch that the host had before, or 0.
protocol::Epoch sign_in(Database& database, const QueueSettings& host, const Heartbeat& heartbeat) {
    const protocol::HostStatus& status = heartbeat.host;
    const std::string contents = array_text(heartbeat.contents, [](const std::string& content) { return content; });
    const protocol::Epoch before = database.number("SELECT epoch FROM hosts WHERE id = ?", status.id);
    database.run(
        R"(INSERT INTO hosts VALUES (?, ?, now(), now() + ? * interval '1 ms', ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id)
           DO UPDATE SET (epoch, seen_at, alive_until, contents, name, version, state, devices, circuits, claimed, proved) =
               (excluded.epoch, excluded.seen_at, excluded.alive_until, excluded.contents, excluded.name, excluded.version,
                excluded.state, excluded.devices, excluded.circuits, excluded.claimed, excluded.proved))",
        status.id, host.epoch, host.lease.count(), literal(contents), status.name, status.version, status.state,
        join_texts(status.devices), join_texts(status.circuits), status.claimed, status.proved);
    return before;
}

/// Counts the queue, forgets hosts that are long gone, and lets hosts retry a partition that they failed once no other
/// is left to. One host does so each second.
void sweep(Database& database) {
    if (database.run(R"(UPDATE farm SET swept_at = now(), (unfinished_jobs, unfinished_partitions) = (
                            SELECT count(*), coalesce(sum(partitions - proved), 0) FROM jobs WHERE ended_ms IS NULL)
                        WHERE identity IN (
                            SELECT identity FROM farm WHERE swept_at < now() - interval '900 ms' FOR UPDATE SKIP LOCKED))") >
        0) {
        // A job's end is dated by its transaction's start, so the latest seconds are left until those have committed.
        database.run(
            R"(UPDATE farm SET counted_until_ms = greatest(counted_until_ms, now_ms() - 2000), (proved_jobs, failed_jobs) = (
                            SELECT proved_jobs + count(*) - count(fault), failed_jobs + count(fault) FROM jobs
                            WHERE ended_ms > counted_until_ms AND ended_ms <= now_ms() - 2000))");
        database.run(
            "DELETE FROM hosts WHERE id IN (SELECT id FROM hosts WHERE alive_until < now() - interval '1 day' "
            "FOR UPDATE SKIP LOCKED)");
        database.run(R"(UPDATE queue SET failed_at = '{}' WHERE (job, number) IN (
                            SELECT job, number FROM queue WHERE failed_at <> '{}' AND coalesce(holder, 0) = 0 AND NOT EXISTS (
                                SELECT FROM hosts WHERE alive_until > now() AND content = ANY (contents)
                                                        AND epoch <> ALL (failed_at))
                            FOR UPDATE SKIP LOCKED))");
    }
}

/// Frees the claims that have run out, and those of a coordinator that has been replaced. After an absence of the
/// database, hosts first get a whole lease to come back.
bool free_claims(Database& database, const QueueSettings& host, std::optional<protocol::Epoch> replaced) {
    return database.run(
               R"(UPDATE queue SET holder = NULL, losses = losses + 1 WHERE (job, number) IN (
                      SELECT job, number FROM queue WHERE holder IS NOT NULL AND (holder = ? OR lease_until < now()
                          AND (SELECT max(since) FROM uptime) + ? * interval '1 ms' < now()) FOR UPDATE SKIP LOCKED))",
               replaced, host.lease.count()) > 0;
}

std::vector<std::string> still_needed(Database& database, const std::vector<std::string>& contents) {
    std::vector<std::string> needed;
    for (const std::string& content : contents) {
        if (database.number(R"(SELECT (EXISTS (SELECT FROM queue WHERE content = ?1::text AND holder IS NULL) OR
                                       EXISTS (SELECT FROM queue WHERE content = ?1::text AND holder IS NOT NULL)) AND
                                      NOT EXISTS (SELECT FROM hosts WHERE alive_until > now() AND ?1::text = ANY (contents)))",
                            literal(content)) != 0) {
            needed.push_back(content);
        }
    }
    return needed;
}

protocol::FarmStatus read_status(Database& database) {
    protocol::FarmStatus farm;
    if (const Rows rows =
            database.query("SELECT unfinished_jobs, unfinished_partitions, proved_jobs, failed_jobs FROM farm");
        rows->next()) {
        farm.unfinished_jobs = rows->integer(0);
        farm.unfinished_partitions = rows->integer(1);
        farm.ended.proved = rows->integer(2);
        farm.ended.failed = rows->integer(3);
    }
    const Rows rows = database.query(
        "SELECT id, name, version, state, devices, circuits, claimed, proved, "
        "greatest(0, extract(epoch FROM now() - seen_at) * 1000)::bigint, alive_until < now() FROM hosts ORDER BY "
        "name, id");
    while (rows->next()) {
        protocol::HostStatus& host = farm.hosts.emplace_back(protocol::HostStatus{
            rows->text(0), rows->text(1), rows->text(2), rows->text(3), split_texts(rows->text(4)),
            split_texts(rows->text(5)), static_cast<std::uint64_t>(rows->integer(6)),
            static_cast<std::uint64_t>(rows->integer(7)), static_cast<std::uint64_t>(rows->integer(8))});
        if (rows->integer(9) == 0) continue;
        host.state = host.state == "stopping" ? "stopped" : "lost";
        host.claimed = 0;
    }
    return farm;
}

}  // namespace

void note_return(Database& database) {
    // A restart changes the server's start time. Crash recovery and promotion do not, but they empty unlogged tables.
    database.script(
        "DELETE FROM uptime WHERE server_started_at <> pg_postmaster_start_time();"
        "INSERT INTO uptime VALUES (pg_postmaster_start_time(), now()) ON CONFLICT DO NOTHING");
}

HeartbeatAnswer heartbeat(Database& database, const QueueSettings& host, const Heartbeat& heartbeat, bool is_first) {
    database.script("BEGIN; SET LOCAL synchronous_commit = off");
    HeartbeatAnswer answer{.lost = renew(database, host, heartbeat.held)};
    const protocol::Epoch before = sign_in(database, host, heartbeat);
    const bool was_another = before != 0 && before != host.epoch;
    answer.has_twin = was_another && !is_first;
    const bool has_freed = free_claims(database, host, was_another && is_first ? std::optional(before) : std::nullopt);
    database.script("COMMIT; BEGIN; SET LOCAL synchronous_commit = off");
    sweep(database);
    // After the commit, so that of two hosts that remove a circuit together, one sees that it is the last.
    answer.needed_contents = still_needed(database, heartbeat.removed_contents);
    database.script("COMMIT");
    answer.farm = read_status(database);
    if (has_freed) notify(database, std::nullopt);
    return answer;
}

}  // namespace millrace::store::postgres
