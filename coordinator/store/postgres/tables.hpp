#pragma once

#include "coordinator/store/database.hpp"
#include "coordinator/store/postgres/cipher.hpp"
#include "coordinator/store/shared_queue.hpp"

/// What the calls of `SharedQueue` do to PostgreSQL's tables. Each is whole or undone, and safe to repeat.
///
/// A transaction locks jobs first, in order of id, and then their rows of the queue. Whatever locks rows of the queue
/// alone skips those that are locked. So nothing deadlocks.
namespace millrace::store::postgres {

/// Notifications on this channel are empty if there is something to claim, or else the id of a job that has ended. They
/// are sent after the commit, since commits that notify cannot share a flush.
inline constexpr const char* listen_sql = "LISTEN millrace";
void notify(Database& database, std::optional<JobId> ended_job);

/// Creates or upgrades the schema, offers the key, and gives the farm's identity.
std::uint64_t open_schema(Database& database, const Cipher& cipher);

// key_checks.cpp
/// Throws unless the host has the farm's key, or neither has one.
void check_key(Database& database, const Cipher& cipher);
/// Like `check_key`, but a farm with no key first adopts this one. Runs within `open_schema`'s transaction.
void offer_key(Database& database, const Cipher& cipher);
/// Begins a transaction that may write secrets. Checks the key, and stops the farm adopting one until the end.
void begin_with_key(Database& database, const Cipher& cipher);

// jobs.cpp
/// The database's clock. A job ends and expires by it, since any one host's may be wrong.
UnixMs now_ms(Database& database);
/// Advances the job ids by `job_tables::random_id_gap`.
void skip_ids(Database& database);
/// The job must have an idempotency key. A refusal is returned, since an exception would cost the connection.
std::variant<Failure, Admitted> add_job(Database& database, const Cipher& cipher, const StoredJob& job);
std::optional<Admitted> find_by_key(Database& database, const Cipher& cipher, UserId user, const std::string& key);
std::vector<ListedJob> list_jobs(Database& database, const Cipher& cipher, const JobQuery& query);
std::vector<JobId> watch(Database& database, const std::vector<JobId>& jobs);

// endings.cpp
void end_job(Database& database, const Cipher& cipher, JobId job, const Ending& ending);
std::optional<FoundJob> find_job(Database& database, const Cipher& cipher, JobId job);
/// Both need a transaction that began with `begin_with_key` and has locked the unfinished job.
void append_log(Database& database, const Cipher& cipher, JobId job, std::uint32_t partition, const std::string& log);
void end_locked_job(Database& database, const Cipher& cipher, JobId job, std::uint32_t partition, Ending ending);
/// Empty if the text is damaged or an earlier key encrypted it. Throws if this host lacks the farm's key.
std::optional<std::string> decrypt_text(Database& database, const Cipher& cipher, const Place& place,
                                        const std::string& encrypted);
std::string decrypt_message(Database& database, const Cipher& cipher, JobId job, const std::string& encrypted);

// inputs.cpp
void put_input(Database& database, const Cipher& cipher, JobId job, std::uint32_t partition, const MappedFile& input);
void fetch_input(Database& database, const Cipher& cipher, const Claim& claim, const Descriptor& file);

// claims.cpp
/// A host that lacks the farm's key gets nothing.
std::vector<Claim> claim(Database& database, const Cipher& cipher, const QueueSettings& host,
                         const ClaimRequest& demand);
std::vector<ClaimId> deliver(Database& database, const Cipher& cipher, const QueueSettings& host,
                             std::vector<Delivery> deliveries);

// hosts.cpp
/// Notes when the database came back, if this is the first connection since it was away.
void note_return(Database& database);
/// A coordinator's first heartbeat frees the claims of the one that it replaces.
HeartbeatAnswer heartbeat(Database& database, const QueueSettings& host, const Heartbeat& heartbeat, bool is_first);

}  // namespace millrace::store::postgres
