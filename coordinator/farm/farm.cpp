#include "coordinator/farm/farm.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/unnamed_file.hpp"
#include "common/protocol/owner.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

/// The content hashes of the jobs that this circuit can prove.
std::vector<std::string> contents_of(const CircuitRecord& circuit) {
    if (circuit.files.producers_only() || circuit.obstacle()) return {};
    if (!circuit.files.source) return {circuit.files.content(false)};
    return {circuit.files.content(false), circuit.files.content(true)};
}

}  // namespace

Farm::Farm(Host& host, SchedulerDriver& driver, CircuitTable& circuits, JobTable& claims, JobRunner& runner)
    : host_(host),
      driver_(driver),
      circuits_(circuits),
      claims_(claims),
      runner_(runner),
      queue_(
          store::open_postgres_queue({.url = host_.config.store_url,
                                      .key_file = host_.config.farm_key_file,
                                      .epoch = host_.epoch,
                                      .lease = std::chrono::seconds(host_.config.claim_timeout_s),
                                      .on_queued = [this] { claimant_.on_queued(); },
                                      .on_ended =
                                          [this](JobId job) {
                                              jobs_.on_ended(job);
                                              claimant_.on_ended(job);
                                          }},
                                     [this](EventLoop::Callback callback) { host_.loop.post(std::move(callback)); })),
      jobs_(*queue_, [this] { return host_.config.keep_results_ms; }),
      claimant_(*queue_, *this, host_.config.claim_timeout_s) {
    driver_.on_event = [this] { on_scheduled(); };
}

void Farm::tick() {
    claimant_.tick();
    jobs_.tick();
    record_lost_hosts();
}

void Farm::record_lost_hosts() {
    for (const HostStatus& host : claimant_.status().hosts) {
        if (host.state == "lost" && lost_hosts_.insert(host.id).second)
            host_.record(ClusterEvent::Kind::fault, fmt::format("host {} is lost", printable(host.name)));
        if (host.state != "lost" && lost_hosts_.erase(host.id) > 0)
            host_.record(ClusterEvent::Kind::change, fmt::format("host {} is back", printable(host.name)));
    }
}

void Farm::on_scheduled() {
    if (std::exchange(will_claim_, true)) return;
    host_.loop.post([this] {
        will_claim_ = false;
        claimant_.claim_if_needed();
    });
}

std::map<std::string, const CircuitRecord*> Farm::offers() const {
    std::map<std::string, const CircuitRecord*> found;
    for (const auto& [id, circuit] : circuits_.all()) {
        if (!(circuit.ready || circuit.evicted) || (circuit.removed && !circuit.lingers) || circuit.is_successor())
            continue;
        for (const std::string& content : contents_of(circuit)) found[content] = &circuit;
    }
    return found;
}

store::ClaimRequest Farm::demand() const {
    store::ClaimRequest request;
    if (host_.state_name() != "serving" || !can_work()) return request;
    for (const auto& [content, circuit] : offers()) {
        const auto demand = driver_.scheduler().demand_for(circuit->id);
        if (!demand) continue;
        request.partitions =
            request.wants.empty() ? demand->partitions : std::min(request.partitions, demand->partitions);
        request.wants.push_back({content, demand->lowest});
    }
    return request;
}

store::Heartbeat Farm::describe() {
    utsname system{};
    ::uname(&system);
    store::Heartbeat heartbeat{
        .host = {.id = public_job_id(host_.epoch, 0).substr(0, epoch_digits),
                 .name = host_.config.host_name.empty() ? system.nodename : host_.config.host_name,
                 .version = MILLRACE_VERSION,
                 .state = host_.state_name(),
                 .devices = driver_.scheduler().serving_devices()}};
    leaving_.clear();
    for (const auto& [id, circuit] : circuits_.all()) {
        const std::vector<std::string> contents = contents_of(circuit);
        if (circuit.lingers && circuit.jobs_in_admission == 0) {
            leaving_.push_back(id);
            heartbeat.removed_contents.insert(heartbeat.removed_contents.end(), contents.begin(), contents.end());
        }
        if (circuit.removed || circuit.is_successor() || contents.empty()) continue;
        heartbeat.host.circuits.push_back(circuit.name);
        if (heartbeat.host.state == "serving")
            heartbeat.contents.insert(heartbeat.contents.end(), contents.begin(), contents.end());
    }
    return heartbeat;
}

void Farm::drop_circuits_but(const std::vector<std::string>& needed_contents) {
    for (const CircuitId id : std::exchange(leaving_, {})) {
        CircuitRecord& circuit = circuits_.at(id);
        const std::vector<std::string> own = contents_of(circuit);
        circuit.lingers =
            std::find_first_of(own.begin(), own.end(), needed_contents.begin(), needed_contents.end()) != own.end();
        if (!circuit.lingers) driver_.feed(scheduler::CircuitRemoved{id});
    }
}

bool Farm::can_work() const { return driver_.scheduler().has_both_roles(); }

std::uint64_t Farm::proved_jobs() const { return driver_.scheduler().load().proved_jobs; }

Descriptor Farm::create_input(const store::Claim& claim) const {
    host_.state->root.check_room(claim.input_bytes, claim.input_name);
    return create_unnamed_file(host_.state->root.path());
}

bool Farm::start(JobId id, const store::Claim& claim, SharedDescriptor input) {
    const auto offered = offers();
    const auto circuit = offered.find(claim.content);
    if (circuit == offered.end()) return false;
    log_detail("job {} is partition {} of the farm's job number {}", public_job_id(host_.epoch, id), claim.id.partition,
               claim.id.job);
    runner_.start({.id = id,
                   .user = claim.user,
                   .circuit = circuit->second->id,
                   .priority = claim.priority,
                   .deadline_ms = claim.deadline_ms,
                   .origin = JobOrigin::claim,
                   .input_names = {claim.input_name}},
                  claim.blinding ? std::vector{*claim.blinding} : std::vector<Blinding>{}, {std::move(input)});
    return true;
}

void Farm::abandon(JobId id) {
    driver_.feed(scheduler::JobCancelled{id, {Fault::job, "this host's claim has ended", Reason::cancelled}});
}

void Farm::execute(const scheduler::JobEnded& command) {
    const JobRecord& job = claims_.at(command.job);
    if (job.origin != JobOrigin::claim) return;
    store::Ending ending = *job.ending;
    // With a file that has been written to, any verdict on the job may be wrong.
    if (const auto obstacle = circuits_.at(job.circuit).obstacle(); obstacle && job.failure() != nullptr)
        ending.outcome = on_this_host(*obstacle);
    claimant_.finish(job.id, std::move(ending));
    host_.loop.post([this, id = job.id] { claims_.erase(id); });
}

}  // namespace millrace::coordinator
