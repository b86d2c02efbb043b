#include "coordinator/workers/derivations.hpp"

#include "common/base/log.hpp"

namespace millrace::coordinator {

using namespace protocol;
using Verdict = store::DerivedKeys::Verdict;

Derivations::Derivations(Host& host, WorkerHub& hub, CircuitTable& circuits)
    : host_(host), hub_(hub), circuits_(circuits) {
    if (host_.state) host_.state->derived.erase_draft();
}

void Derivations::on_key_given(WorkerId worker, const std::string& device, CircuitId circuit) {
    if (is_enabled() && entries_[circuit].holders.emplace(worker, device).second) hand_out(circuit, {{worker, device}});
}

Verdict Derivations::verdict_of(WorkerId worker, CircuitId circuit) const {
    return host_.state->derived.verdict(content_of(circuit), entries_.at(circuit).holders.at(worker));
}

bool Derivations::hand_out(CircuitId circuit, const std::map<WorkerId, std::string>& workers) {
    const SharedDescriptor file = share(host_.state->derived.open(content_of(circuit)));
    if (!*file) return false;
    for (const auto& [worker, device] : workers) {
        const Verdict verdict = verdict_of(worker, circuit);
        if (verdict != Verdict::rejected)
            hub_.send(worker, OpenDerivedKey{circuit, verdict == Verdict::chosen}, {file});
    }
    return true;
}

void Derivations::on_wanted(WorkerId worker, CircuitId circuit) {
    const auto found = entries_.find(circuit);
    if (found == entries_.end() || !found->second.holders.contains(worker)) return;
    Entry& entry = found->second;
    if (entry.failure && std::chrono::steady_clock::now() < entry.failed_at + std::chrono::hours(1)) return;
    entry.failure.reset();
    if (verdict_of(worker, circuit) == Verdict::rejected) {
        entry.failure =
            Failure{Fault::job, fmt::format("{} has found the derived key to be no faster", entry.holders.at(worker))};
        entry.failed_at = std::chrono::steady_clock::now();
        return;
    }
    entry.wanting.insert(worker);
    serve_wants();
}

bool Derivations::take(WorkerId worker, const Report& report) {
    if (const auto* want = std::get_if<WantDerivedKey>(&report)) {
        on_wanted(worker, want->circuit);
    } else if (const auto* ended = std::get_if<DerivationEnded>(&report)) {
        on_ended(worker, *ended);
    } else if (const auto* judged = std::get_if<DerivedKeyJudged>(&report)) {
        on_judged(worker, *judged);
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
    found->second.failed_at = std::chrono::steady_clock::now();
    log_warning("{}", found->second.failure->message);
}

void Derivations::on_judged(WorkerId worker, const DerivedKeyJudged& report) {
    using Judged = DerivedKeyJudged::Verdict;
    const auto found = entries_.find(report.circuit);
    if (found == entries_.end() || !found->second.holders.contains(worker)) return;
    const auto& holders = found->second.holders;
    const std::string content = content_of(report.circuit);
    if (report.verdict != Judged::damaged)
        host_.state->derived.set_verdict(content, holders.at(worker),
                                         report.verdict == Judged::faster ? Verdict::chosen : Verdict::rejected);
    // Another worker of the same device needs no trial of its own.
    if (report.verdict == Judged::faster) hand_out(report.circuit, holders);
    const auto rejects = [&](const auto& holder) {
        return verdict_of(holder.first, report.circuit) == Verdict::rejected;
    };
    if (report.verdict == Judged::damaged || std::all_of(holders.begin(), holders.end(), rejects))
        host_.state->derived.erase(content);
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

    if (failure && !request.is_first) failure->raise();
    if (entry.holders.empty())
        fail(Fault::job, "no worker holds the key of '{}'. It may have been evicted: try again", circuit.name);
    entry.poll.askers.push_back(call.respond);
    for (const auto& [worker, device] : entry.holders) {
        if (request.is_first && verdict_of(worker, circuit.id) == Verdict::rejected)
            host_.state->derived.set_verdict(content_of(circuit.id), device, Verdict::none);
        if (entry.poll.awaited.insert(worker).second || request.is_first)
            hub_.send(worker, HastenKey{circuit.id, request.is_first});
    }
    // This key's turn comes after that one's.
    if (running_ && running_->circuit != circuit.id && !entry.wanting.empty())
        hub_.send(running_->worker, HastenKey{running_->circuit});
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
