#include "coordinator/farm/farm.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "common/base/log.hpp"
#include "common/os/unnamed_file.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

/// Those of the jobs that it can prove.
std::vector<std::string> contents_of(const CircuitRecord& circuit) {
    if (circuit.files.producers_only() || circuit.obstacle()) return {};
    if (!circuit.files.source) return {circuit.files.content(false)};
    return {circuit.files.content(false), circuit.files.content(true)};
}

}  // namespace

Farm::Farm(EventLoop& loop, Home home)
    : loop_(loop),
      home_(std::move(home)),
      queue_(store::open_postgres_queue({.url = home_.config.store_url,
                                         .key_file = home_.config.farm_key_file,
                                         .epoch = home_.epoch,
                                         .lease = std::chrono::seconds(home_.config.claim_timeout_s),
                                         .on_queued = [this] { claimant_.on_queued(); },
                                         .on_ended =
                                             [this](JobId job) {
                                                 jobs_.on_ended(job);
                                                 claimant_.on_ended(job);
                                             }},
                                        [&loop](EventLoop::Callback callback) { loop.post(std::move(callback)); })),
      jobs_(*queue_, [this] { return home_.config.keep_results_ms; }),
      claimant_(*queue_, *this, home_.config.claim_timeout_s) {}

void Farm::tick() {
    claimant_.tick();
    jobs_.tick();
}

void Farm::on_scheduled() {
    if (std::exchange(will_claim_, true)) return;
    loop_.post([this] {
        will_claim_ = false;
        claimant_.claim_if_hungry();
    });
}

std::map<std::string, const CircuitRecord*> Farm::offers() const {
    std::map<std::string, const CircuitRecord*> found;
    for (const auto& [id, circuit] : home_.circuits.all()) {
        if (!(circuit.ready || circuit.evicted) || (circuit.removed && !circuit.lingers)) continue;
        for (const std::string& content : contents_of(circuit)) found[content] = &circuit;
    }
    return found;
}

store::Appetite Farm::appetite() const {
    store::Appetite appetite;
    if (home_.state_name() != "serving" || !can_work()) return appetite;
    for (const auto& [content, circuit] : offers()) {
        const auto hunger = home_.scheduler.hunger_for(circuit->id);
        if (!hunger) continue;
        appetite.partitions =
            appetite.wants.empty() ? hunger->partitions : std::min(appetite.partitions, hunger->partitions);
        appetite.wants.push_back({content, hunger->lowest});
    }
    return appetite;
}

store::Beat Farm::describe() {
    utsname system{};
    ::uname(&system);
    store::Beat beat{.host = {.id = public_job_id(home_.epoch, 0).substr(0, epoch_digits),
                              .name = home_.config.host_name.empty() ? system.nodename : home_.config.host_name,
                              .version = MILLRACE_VERSION,
                              .state = home_.state_name(),
                              .devices = home_.scheduler.serving_devices()}};
    leaving_.clear();
    for (const auto& [id, circuit] : home_.circuits.all()) {
        const std::vector<std::string> contents = contents_of(circuit);
        if (circuit.lingers && circuit.jobs_in_admission == 0) {
            leaving_.push_back(id);
            beat.removed_contents.insert(beat.removed_contents.end(), contents.begin(), contents.end());
        }
        if (circuit.removed || contents.empty()) continue;
        beat.host.circuits.push_back(circuit.name);
        if (beat.host.state == "serving") beat.contents.insert(beat.contents.end(), contents.begin(), contents.end());
    }
    return beat;
}

void Farm::drop_circuits_but(const std::vector<std::string>& needed_contents) {
    for (const CircuitId id : std::exchange(leaving_, {})) {
        CircuitRecord& circuit = home_.circuits.at(id);
        const std::vector<std::string> own = contents_of(circuit);
        circuit.lingers =
            std::find_first_of(own.begin(), own.end(), needed_contents.begin(), needed_contents.end()) != own.end();
        if (!circuit.lingers) home_.feed(scheduler::CircuitRemoved{id});
    }
}

bool Farm::can_work() const { return home_.scheduler.has_both_roles(); }

std::uint64_t Farm::proved_jobs() const { return home_.scheduler.load().proved_jobs; }

Descriptor Farm::create_input(const store::Claim& claim) const {
    home_.state.root.check_room(claim.input_bytes, claim.input_name);
    return create_unnamed_file(home_.state.root.path());
}

bool Farm::start(JobId id, const store::Claim& claim, SharedDescriptor input) {
    const auto offered = offers();
    const auto circuit = offered.find(claim.content);
    if (circuit == offered.end()) return false;
    log_info("job {} is partition {} of the farm's job number {}", public_job_id(home_.epoch, id), claim.id.partition,
             claim.id.job);
    home_.start_job(id,
                    {.user = claim.user,
                     .circuit = circuit->second->id,
                     .priority = claim.priority,
                     .deadline_ms = claim.deadline_ms,
                     .input_names = {claim.input_name}},
                    claim.blinding ? std::vector{*claim.blinding} : std::vector<Blinding>{}, std::move(input));
    return true;
}

void Farm::abandon(JobId id) {
    home_.feed(scheduler::JobCancelled{id, {Fault::job, "this host's claim has ended", Reason::cancelled}});
}

}  // namespace millrace::coordinator
