#include "coordinator/workers/derivations.hpp"

#include "common/base/log.hpp"

namespace millrace::coordinator {

using namespace protocol;

Derivations::Derivations(Host& host, WorkerHub& hub, CircuitTable& circuits)
    : host_(host), hub_(hub), circuits_(circuits) {
    if (host_.state) host_.state->derived.erase_draft();
}

void Derivations::on_key_given(WorkerId worker, CircuitId circuit) {
    if (is_enabled() && entries_[circuit].holders.insert(worker).second) hand_out(circuit, {worker});
}

bool Derivations::hand_out(CircuitId circuit, const std::set<WorkerId>& workers) {
    auto file = host_.state->derived.open(content_of(circuit));
    if (!file) return false;
    const SharedDescriptor shared = share(std::move(file->descriptor));
    for (const WorkerId worker : workers) hub_.send(worker, OpenDerivedKey{circuit, file->is_chosen}, {shared});
    return true;
}

bool Derivations::take(WorkerId worker, const Report& report) {
    if (const auto* want = std::get_if<WantDerivedKey>(&report)) {
        const auto found = entries_.find(want->circuit);
        if (found != entries_.end() && found->second.holders.contains(worker) && !found->second.failure)
            found->second.wanting.insert(worker);
        serve_wants();
    } else if (const auto* ended = std::get_if<DerivationEnded>(&report)) {
        on_ended(worker, *ended);
    } else if (const auto* judged = std::get_if<DerivedKeyJudged>(&report)) {
        on_judged(*judged);
    } else if (const auto* state = std::get_if<KeyState>(&report)) {
        on_state(worker, *state);
    } else {
        return false;
    }
    return true;
}

void Derivations::serve_wants() {
    for (auto& [id, entry] : entries_) {
        if (entry.wanting.empty()) continue;
        if (hand_out(id, entry.holders)) {
            entry.wanting.clear();
        } else if (host_.state->derived.was_rejected(content_of(id))) {
            entry.wanting.clear();
            entry.failure = Failure{Fault::job, "another worker has found the derived key to be slower, or wrong"};
        } else if (const CircuitRecord& circuit = circuits_.at(id); !running_ && circuit.ready) {
            try {
                std::vector files{share(host_.state->derived.create_draft())};
                if (circuit.matrices) files.push_back(circuit.matrices);
                running_ = {*entry.wanting.begin(), id, content_of(id)};
                hub_.send(running_->worker, DeriveKey{id}, std::move(files));
                log_info("circuit '{}' is having its key derived", circuit.name);
            } catch (const Error&) {
                give_up(id, Failure::current("deriving a key"));
            }
        }
    }
}

void Derivations::on_ended(WorkerId worker, const DerivationEnded& report) {
    if (!running_ || running_->worker != worker) return;
    const Running ended = *std::exchange(running_, std::nullopt);
    try {
        if (report.failure) report.failure->raise();
        if (circuits_.find(ended.circuit) != nullptr) host_.state->derived.keep_draft(ended.content);
    } catch (const Error&) {
        give_up(ended.circuit, Failure::current("deriving a key"));
    }
    host_.state->derived.erase_draft();
    serve_wants();
}

void Derivations::give_up(CircuitId circuit, const Failure& failure) {
    const auto found = entries_.find(circuit);
    if (found == entries_.end()) return;
    found->second.wanting.clear();
    found->second.failure = Failure{Fault::job, fmt::format("the key of circuit '{}' was not derived: {}",
                                                            circuits_.at(circuit).name, failure.message)};
    log_warning("{}", found->second.failure->message);
}

void Derivations::on_judged(const DerivedKeyJudged& report) {
    const auto found = entries_.find(report.circuit);
    if (found == entries_.end()) return;
    const std::string content = content_of(report.circuit);
    if (report.verdict == DerivedKeyJudged::Verdict::faster) {
        host_.state->derived.choose(content);
        hand_out(report.circuit, found->second.holders);
    } else if (report.verdict == DerivedKeyJudged::Verdict::damaged) {
        host_.state->derived.erase(content);
    } else {
        host_.state->derived.reject(content);
    }
}

void Derivations::serve(const Optimise& request, const Call& call) {
    const CircuitRecord& circuit = circuits_.at(request.name);
    if (!is_enabled()) fail(Fault::job, "nothing is precomputed, since the configuration has `precompute: false`");
    if (circuit.files.header.setup() != nullptr)
        fail(Fault::input,
             "'{}' is a KZG setup, which has no key to derive. Its tables are built after its first batches",
             circuit.name);
    if (const auto obstacle = circuit.obstacle()) obstacle->raise();
    Entry& entry = entries_[circuit.id];
    const auto failure = std::exchange(entry.failure, std::nullopt);
    if (request.is_first) host_.state->derived.forget_rejection(content_of(circuit.id));
    if (failure && !request.is_first) failure->raise();
    if (entry.holders.empty())
        fail(Fault::job, "no worker holds the key of '{}'. It may have been evicted: try again", circuit.name);
    entry.poll.askers.push_back(call.respond);
    for (const WorkerId worker : entry.holders) {
        if (entry.poll.awaited.insert(worker).second || request.is_first)
            hub_.send(worker, HastenKey{circuit.id, request.is_first});
    }
}

void Derivations::on_state(WorkerId worker, const KeyState& report) {
    const auto found = entries_.find(report.circuit);
    if (found == entries_.end() || found->second.poll.awaited.erase(worker) == 0) return;
    Poll& poll = found->second.poll;
    // The worker that derives has the most to tell.
    const bool is_deriving = running_ && running_->worker == worker && running_->circuit == report.circuit;
    if (!poll.lowest || report.optimisation.state < poll.lowest->state || is_deriving)
        poll.lowest = report.optimisation;
    answer_if_complete(poll);
}

void Derivations::answer_if_complete(Poll& poll) {
    if (!poll.awaited.empty()) return;
    const Poll ended = std::exchange(poll, {});
    for (const Responder& respond : ended.askers)
        respond(ended.lowest.value_or(Optimisation{.description = "waiting for a worker"}));
}

void Derivations::forget_worker(WorkerId worker) {
    for (auto& [id, entry] : entries_) {
        entry.holders.erase(worker);
        entry.wanting.erase(worker);
        entry.poll.awaited.erase(worker);
        answer_if_complete(entry.poll);
    }
    if (running_ && running_->worker == worker)
        on_ended(worker, {running_->circuit, Failure{Fault::job, "its worker has ended"}});
}

void Derivations::forget_circuit(CircuitId circuit) {
    auto entry = entries_.extract(circuit);
    if (!entry) return;
    entry.mapped().poll.awaited.clear();
    answer_if_complete(entry.mapped().poll);
}

void Derivations::execute(const scheduler::CircuitDropped& command) {
    forget_circuit(command.circuit);
    if (!host_.state) return;
    // Later, since a circuit that replaces this one may have the same key, and is added next.
    host_.loop.post([this] {
        std::set<std::string> contents;
        for (const auto& [id, circuit] : circuits_.all()) contents.insert(circuit.files.content(false));
        host_.state->derived.erase_all_but(contents);
    });
}

}  // namespace millrace::coordinator
