#include "coordinator/farm/claimant.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/protocol/owner.hpp"

namespace millrace::coordinator {

using namespace store;

namespace {

/// A partition that takes its host down must not take the whole farm down.
constexpr std::uint32_t max_lost_claims = 10;
/// The oldest partition is claimed this often, so that neither urgent work nor the host's own can starve it.
constexpr std::uint64_t turns_between_oldest = 16;
constexpr std::size_t deliveries_at_once = 64;
constexpr unsigned short_rest_s = 2;

bool is_proof(const Delivery& delivery) {
    return delivery.kind == Delivery::Kind::ended &&
           std::holds_alternative<protocol::JobResult>(delivery.ending.outcome);
}

}  // namespace

void Claimant::tick() {
    rest_s_ -= rest_s_ > 0 ? 1 : 0;
    unable_s_ = host_.can_work() ? 0 : unable_s_ + 1;
    if (unable_s_ > lease_s_) give_back();
    give_back_what_is_held_up();
    undelivered_s_ = status_.error.empty() && !delivery_error_.empty() ? undelivered_s_ + 1 : 0;
    heartbeat();
    deliver();
    on_queued();
}

std::vector<ClaimId> Claimant::held_claims() const {
    std::vector<ClaimId> claims;
    claims.reserve(held_.size());
    for (const auto& [id, held] : held_) claims.push_back(held.claim);
    return claims;
}

void Claimant::heartbeat() {
    if (heartbeats_due_++ > 0) return;
    Heartbeat heartbeat = host_.describe();
    // Stop renewing claims that cannot be delivered, so other hosts get them. Until then, our results still count.
    if (undelivered_s_ <= lease_s_) heartbeat.held = held_claims();
    heartbeat.host.claimed = held_.size();
    heartbeat.host.proved = proved_;
    status_.host = heartbeat.host.id;
    const bool is_last = heartbeat.host.state == "stopping";
    queue_.heartbeat(std::move(heartbeat), [this, is_last](auto answer) {
        const bool is_stale = std::exchange(heartbeats_due_, 0) > 1;
        if (const auto* failure = std::get_if<Failure>(&answer)) {
            if (std::exchange(status_.error, failure->message) != failure->message) log_warning("{}", failure->message);
            return;
        }
        if (!status_.error.empty()) log_info("the store answers again");
        HeartbeatAnswer& news = std::get<HeartbeatAnswer>(answer);
        if (news.has_twin && !std::exchange(has_twin_, true)) {
            log_warning("another running host has this one's id, {}. Was its state folder copied? Give each its own",
                        status_.host);
        }
        host_.drop_circuits_but(news.needed_contents);
        news.farm.host = status_.host;
        status_ = std::move(news.farm);
        forget([&](const ClaimId& claim) { return std::count(news.lost.begin(), news.lost.end(), claim) > 0; });
        if (is_stale && !is_last) this->heartbeat();
    });
}

void Claimant::on_queued() {
    ++news_;
    unmet_.reset();
    claim_if_needed();
}

void Claimant::on_ended(JobId shared_job) {
    forget([shared_job](const ClaimId& claim) { return claim.job == shared_job; });
}

void Claimant::claim_if_needed() {
    // The host's demand does not count claims whose inputs are still being fetched.
    const auto is_fetching = [](const auto& entry) { return entry.second.is_fetching; };
    if (claiming_ || rest_s_ > 0 || !status_.error.empty() || std::any_of(held_.begin(), held_.end(), is_fetching))
        return;
    // Claim nothing while deliveries fail, since the proofs could not be stored.
    if (!delivery_error_.empty()) return;
    ClaimRequest demand = host_.demand();
    if (demand.wants.empty()) claim_error_.clear();
    if (demand.wants.empty() || demand.wants == unmet_) return;
    demand.held = held_claims();
    demand.last_users = last_users_;
    demand.oldest_first =
        std::max(claims_since_oldest_, host_.proved_jobs() - proved_jobs_at_oldest_) >= turns_between_oldest;
    if (demand.oldest_first) demand.partitions = 1;

    claiming_ = true;
    queue_.claim(demand, [this, demand, news = news_](const auto& answer) {
        claiming_ = false;
        if (const auto* failure = std::get_if<Failure>(&answer)) {
            if (std::exchange(claim_error_, failure->message) != failure->message)
                log_warning("cannot claim work: {}", failure->message);
            rest_s_ = 1;
            return;
        }
        claim_error_.clear();
        const auto& claims = std::get<std::vector<Claim>>(answer);
        claims_since_oldest_ = demand.oldest_first ? 0 : claims_since_oldest_ + claims.size();
        if (demand.oldest_first) proved_jobs_at_oldest_ = host_.proved_jobs();
        if (claims.empty() && news == news_) unmet_ = demand.wants;
        if (!demand.oldest_first) note_turns(claims);
        for (const Claim& claim : claims) take(claim);
        claim_if_needed();
    });
}

/// Claims come in no order, and the database compares users as signed numbers.
void Claimant::note_turns(const std::vector<Claim>& claims) {
    std::map<protocol::Priority, std::int64_t> last;
    for (const Claim& claim : claims) {
        const auto user = static_cast<std::int64_t>(claim.user);
        std::int64_t& highest = last.try_emplace(claim.priority, user).first->second;
        highest = std::max(highest, user);
    }
    for (const auto& [priority, user] : last) last_users_.at(static_cast<std::size_t>(priority)) = user;
}

void Claimant::take(const Claim& claim) {
    const JobId id = next_id_++;
    held_[id] = {claim.id};
    if (claim.losses >= max_lost_claims) {
        const std::string message = fmt::format(
            "gave up on {} after {} hosts had died or been cut off while they held it", claim.input_name, claim.losses);
        return settle(id, Delivery::Kind::ended, {.outcome = Failure{Fault::job, message}, .ended_ms = unix_now_ms()});
    }
    const auto on_fetched = [this, id, claim](const auto& answer) {
        const auto held = held_.find(id);
        if (held == held_.end() || held->second.delivery) return;
        held->second.is_fetching = false;
        if (const auto* failure = std::get_if<Failure>(&answer)) {
            finish(id, {.outcome = owner_of(*failure) == protocol::Owner::job ? on_this_host(*failure) : *failure,
                        .ended_ms = unix_now_ms()});
        } else if (!host_.start(id, claim, std::get<protocol::SharedDescriptor>(answer))) {
            settle(id, Delivery::Kind::returned);
        }
        claim_if_needed();
    };
    queue_.fetch_input(
        claim, [&host = host_, claim] { return host.create_input(claim); }, on_fetched);
}

void Claimant::finish(JobId id, Ending ending) {
    const auto held = held_.find(id);
    if (held == held_.end() || held->second.delivery) return;
    const auto* failure = std::get_if<Failure>(&ending.outcome);

    const protocol::Owner owner = failure != nullptr ? owner_of(*failure) : protocol::Owner::job;
    if (owner == protocol::Owner::job) return settle(id, Delivery::Kind::ended, std::move(ending));
    if (owner == protocol::Owner::moment) {
        // The database's absence is logged where it is first seen, and ends claims by itself.
        if (failure->reason != protocol::Reason::store_away) {
            log_warning("{}", failure->message);
            rest_s_ = failure->reason == protocol::Reason::disk_full ? lease_s_ : short_rest_s;
        }
        return settle(id, Delivery::Kind::returned);
    }
    // Pause after a host fault, or a broken host would quickly fail the whole queue. Bad inputs cause no pause.
    if (failure->fault != Fault::input && failure->fault != Fault::job) rest_s_ = short_rest_s;
    settle(id, Delivery::Kind::host_failed, std::move(ending));
}

/// Returns claims that wait for something only this host lacks, so that another host can prove them.
void Claimant::give_back_what_is_held_up() {
    for (auto& [id, held] : held_) {
        if (held.delivery || held.is_fetching || !host_.is_held_up(id) || ++held.held_up_s <= lease_s_) continue;
        rest_s_ = short_rest_s;
        settle(id, Delivery::Kind::returned);
        host_.abandon(id);
    }
}

void Claimant::settle(JobId id, Delivery::Kind kind, Ending ending) {
    Held& held = held_.at(id);
    held.is_fetching = false;
    held.delivery = {held.claim, kind, std::move(ending)};
    if (delivery_error_.empty()) deliver();
}

void Claimant::deliver() {
    if (delivering_) return;
    std::vector<JobId> ids;
    std::vector<Delivery> deliveries;
    for (const auto& [id, held] : held_) {
        if (!held.delivery || ids.size() == deliveries_at_once) continue;
        ids.push_back(id);
        deliveries.push_back(*held.delivery);
    }
    if (ids.empty()) return delivery_error_.clear();
    delivering_ = true;

    queue_.deliver(std::move(deliveries), [this, ids](const auto& answer) {
        delivering_ = false;
        if (const auto* failure = std::get_if<Failure>(&answer)) {
            if (std::exchange(delivery_error_, failure->message) != failure->message)
                log_warning("keeping {} results for later: {}", ids.size(), failure->message);
            return;
        }
        delivery_error_.clear();
        const auto& fenced = std::get<std::vector<ClaimId>>(answer);
        for (const JobId id : ids) {
            const Delivery delivery = held_.extract(id).mapped().delivery.value();
            if (!is_proof(delivery)) continue;
            if (std::count(fenced.begin(), fenced.end(), delivery.claim) == 0) {
                ++proved_;
            } else {
                log_info("the proof of partition {} of the farm's job number {} came too late",
                         delivery.claim.partition, delivery.claim.job);
            }
        }
        deliver();
    });
}

void Claimant::forget(const std::function<bool(const ClaimId&)>& is_lost) {
    std::vector<JobId> ids;
    for (const auto& [id, held] : held_) {
        if (!held.delivery && is_lost(held.claim)) ids.push_back(id);
    }
    for (const JobId id : ids) {
        if (!held_.extract(id).mapped().is_fetching) host_.abandon(id);
    }
}

void Claimant::give_back() {
    for (const auto& [id, held] : held_) {
        if (held.delivery) continue;
        const bool has_started = !held.is_fetching;
        settle(id, Delivery::Kind::returned);
        if (has_started) host_.abandon(id);
    }
}

protocol::FarmStatus Claimant::status() const {
    protocol::FarmStatus status = status_;
    if (status.error.empty()) status.error = delivery_error_.empty() ? claim_error_ : delivery_error_;
    return status;
}

bool Claimant::has_loose_ends() const {
    const bool is_reachable = status_.error.empty() && delivery_error_.empty();
    // Only the list of hosts depends on the last heartbeat, so it gets no more than a second or two.
    constexpr unsigned max_heartbeats_due = 2;
    if (is_reachable && heartbeats_due_ <= max_heartbeats_due && (heartbeats_due_ > 0 || claiming_)) return true;
    return std::any_of(held_.begin(), held_.end(), [is_reachable](const auto& entry) {
        return is_reachable || (entry.second.delivery && is_proof(*entry.second.delivery));
    });
}

}  // namespace millrace::coordinator
