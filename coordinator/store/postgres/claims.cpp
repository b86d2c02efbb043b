#include <algorithm>
#include <cstring>

#include "coordinator/store/columns.hpp"
#include "coordinator/store/job_tables.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/postgres/tables.hpp"

namespace millrace::store::postgres {
namespace {

#define MILLRACE_CLAIMABLE                                                   \
    "holder IS NULL AND content = wanted.content AND ?3 <> ALL (failed_at) " \
    "AND (job, number) NOT IN (SELECT * FROM unnest(?6::bigint[], ?7::bigint[])) "
// A claim that a crash of the database undoes costs only a second proof, so it does not wait for the disk.
#define MILLRACE_CLAIM(condition, order)                                                                              \
    "WITH top AS (SELECT min((SELECT min(rank) FROM queue WHERE " MILLRACE_CLAIMABLE                                  \
    ")) AS rank "                                                                                                     \
    "FROM unnest(?1::text[]) AS wanted (content)), "                                                                  \
    "best AS (SELECT job, number FROM unnest(?1::text[], ?2::bigint[]) AS wanted (content, lowest), LATERAL ("        \
    "SELECT job, number, rank, \"user\", deadline_ms FROM queue WHERE " MILLRACE_CLAIMABLE condition                  \
    " ORDER BY " order                                                                                                \
    " LIMIT ?4 FOR UPDATE SKIP LOCKED) AS heads WHERE (SELECT key_id FROM farm) = ?8 "                                \
    "ORDER BY " order                                                                                                 \
    " LIMIT ?4) "                                                                                                     \
    "UPDATE queue SET holder = ?3, attempt = attempt + 1, lease_until = now() + ?5 * interval '1 ms' FROM best "      \
    "WHERE (queue.job, queue.number) = (best.job, best.number) RETURNING queue.job, queue.number, attempt, content, " \
    "\"user\", -rank, deadline_ms, input_name, input_bytes, r_and_s, losses, is_encrypted, "                          \
    "set_config('synchronous_commit', 'off', true)"
constexpr const char* claim_for_next_user = MILLRACE_CLAIM(
    "AND rank <= -wanted.lowest AND rank = (SELECT rank FROM top) AND \"user\" > (SELECT (?9::bigint[])[1 - rank::int] "
    "FROM top)",
    "rank, \"user\", deadline_ms, job, number");
constexpr const char* claim_for_first_user =
    MILLRACE_CLAIM("AND rank <= -wanted.lowest", "rank, \"user\", deadline_ms, job, number");
constexpr const char* claim_oldest = MILLRACE_CLAIM("", "job, number");
#undef MILLRACE_CLAIM
#undef MILLRACE_CLAIMABLE

// A claim that has run out still counts until another is made. One that is given back ends with its attempt.
#define MILLRACE_FENCE " WHERE job = ?1 AND number = ?2 AND attempt = ?3 AND coalesce(holder, ?4) = ?4"

/// One transaction's deliveries.
class Deliveries {
public:
    Deliveries(Database& database, const Cipher& cipher, protocol::Epoch holder)
        : database_(database), cipher_(cipher), holder_(holder) {}

    /// False if it is fenced.
    bool take(const Delivery& delivery) {
        const ClaimId& claim = delivery.claim;
        const Rows job = database_.query(
            "SELECT timings, watched AND proved + 1 = partitions FROM jobs WHERE id = ? AND ended_ms IS NULL "
            "FOR NO KEY UPDATE",
            claim.job);
        if (!job->next()) return false;
        if (delivery.kind == Delivery::Kind::returned) {
            has_requeued_ = true;
            return fenced("UPDATE queue SET holder = NULL, attempt = attempt + 1" MILLRACE_FENCE, claim);
        }
        if (delivery.kind == Delivery::Kind::host_failed) {
            if (!fenced(
                    "UPDATE queue SET holder = NULL, attempt = attempt + 1, failed_at = failed_at || ?4" MILLRACE_FENCE,
                    claim))
                return false;
            has_requeued_ = true;
            if (has_another_host(claim)) return true;
        } else if (!fenced("DELETE FROM queue" MILLRACE_FENCE, claim)) {
            return false;
        }

        if (std::holds_alternative<Failure>(delivery.ending.outcome)) {
            end_locked_job(database_, cipher_, claim.job, claim.partition, delivery.ending);
            ended_.push_back(claim.job);
        } else {
            add_proof(claim, delivery.ending, split_timings(job->text(0)));
            if (job->integer(1) != 0) ended_.push_back(claim.job);
        }
        return true;
    }

    void announce() {
        if (has_requeued_) notify(database_, std::nullopt);
        for (const JobId job : ended_) notify(database_, job);
    }

private:
    bool fenced(const char* sql, const ClaimId& claim) {
        return database_.run(sql, claim.job, claim.partition, claim.attempt, holder_) > 0;
    }

    bool has_another_host(const ClaimId& claim) {
        return database_.number(
                   "SELECT count(*) FROM queue, hosts WHERE job = ? AND number = ? AND alive_until > now() AND "
                   "content = ANY (contents) AND epoch <> ALL (failed_at)",
                   claim.job, claim.partition) > 0;
    }

    void add_proof(const ClaimId& claim, const Ending& ending, std::vector<protocol::Timing> timings) {
        const auto& result = std::get<protocol::JobResult>(ending.outcome);
        for (const protocol::Timing& timing : result.timings) protocol::add_timing(timings, timing);
        job_tables::put_partition(database_, claim.job, claim.partition,
                                  {result.proofs.at(0), result.partitions.at(0)});
        append_log(database_, cipher_, claim.job, claim.partition, ending.log);
        database_.run(
            "UPDATE jobs SET proved = proved + 1, ended_ms = CASE WHEN proved + 1 = partitions THEN now_ms() END, "
            "timings = ?, key_format = ?, device = ?, description = ? WHERE id = ?",
            join_timings(timings), result.key_format, result.device, result.description, claim.job);
    }

    Database& database_;
    const Cipher& cipher_;
    protocol::Epoch holder_;
    bool has_requeued_ = false;
    std::vector<JobId> ended_;
};

#undef MILLRACE_FENCE

/// It does not throw, since one damaged row must not hold up the other claims.
void read_blinding(const Cipher& cipher, std::string r_and_s, Claim& claim) {
    if (r_and_s.empty()) return;
    if (claim.is_encrypted)
        r_and_s = cipher.decrypt({Place::Kind::blinding, claim.id.job, claim.id.partition}, r_and_s).value_or("");
    const auto scalars = items_of<Scalar>(std::as_bytes(std::span(r_and_s)));
    claim.is_damaged = scalars.size() != 2;
    if (!claim.is_damaged) claim.blinding = {Blinding::Kind::given, scalars[0], scalars[1]};
}

std::vector<Claim> read_claims(const Cipher& cipher, const Rows& rows) {
    std::vector<Claim> claims;
    while (rows->next()) {
        Claim& claim = claims.emplace_back(
            Claim{.id = {static_cast<JobId>(rows->integer(0)), static_cast<std::uint32_t>(rows->integer(1)),
                         static_cast<std::uint32_t>(rows->integer(2))},
                  .content = rows->text(3),
                  .user = static_cast<UserId>(rows->integer(4)),
                  .priority = priority_of(rows->integer(5)),
                  .deadline_ms = rows->optional_integer(6),
                  .input_name = rows->text(7),
                  .input_bytes = static_cast<std::uint64_t>(rows->integer(8)),
                  .losses = static_cast<std::uint32_t>(rows->integer(10)),
                  .is_encrypted = rows->integer(11) != 0});
        read_blinding(cipher, rows->text(9), claim);
    }
    return claims;
}

}  // namespace

std::vector<Claim> claim(Database& database, const Cipher& cipher, const QueueSettings& host,
                         const ClaimRequest& demand) {
    using Want = ClaimRequest::Want;
    const std::string contents = array_text(demand.wants, [](const Want& want) { return want.content; });
    const std::string lowest =
        array_text(demand.wants, [](const Want& want) { return std::to_string(static_cast<int>(want.lowest)); });
    const std::string held_jobs = array_of(demand.held, &ClaimId::job);
    const std::string held_numbers = array_of(demand.held, &ClaimId::partition);
    const auto claim_by = [&](const char* sql, const auto&... more) {
        return read_claims(cipher, database.query(sql, literal(contents), literal(lowest), host.epoch,
                                                  demand.partitions, host.lease.count(), literal(held_jobs),
                                                  literal(held_numbers), cipher.key_id(), more...));
    };
    if (demand.oldest_first) return claim_by(claim_oldest);
    const std::string last_users =
        array_text(demand.last_users, [](UserId user) { return std::to_string(static_cast<std::int64_t>(user)); });
    const std::vector<Claim> claims = claim_by(claim_for_next_user, literal(last_users));
    return claims.empty() ? claim_by(claim_for_first_user) : claims;
}

std::vector<ClaimId> deliver(Database& database, const Cipher& cipher, const QueueSettings& host,
                             std::vector<Delivery> deliveries) {
    std::stable_sort(deliveries.begin(), deliveries.end(),
                     [](const Delivery& left, const Delivery& right) { return left.claim.job < right.claim.job; });
    Deliveries transaction(database, cipher, host.epoch);
    std::vector<ClaimId> fenced;
    begin_with_key(database, cipher);
    for (const Delivery& delivery : deliveries) {
        if (!transaction.take(delivery)) fenced.push_back(delivery.claim);
    }
    database.script("COMMIT");
    transaction.announce();
    return fenced;
}

}  // namespace millrace::store::postgres
