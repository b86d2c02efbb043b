#include "gpu_worker/key_optimiser.hpp"

#include "common/base/log.hpp"
#include "common/protocol/owner.hpp"

namespace millrace::gpu_worker {

using namespace protocol;
using Stage = KeyTrial::Stage;
using Verdict = DerivedKeyJudged::Verdict;

KeyOptimiser::Entry* KeyOptimiser::find(CircuitId circuit) {
    const auto found = entries_.find(circuit);
    return found != entries_.end() ? &found->second : nullptr;
}

void KeyOptimiser::open(const Open& circuit) {
    const std::lock_guard lock(mutex_);
    if (const auto* shape = std::get_if<Groth16Shape>(&circuit->shape))
        entries_.insert_or_assign(circuit->id, Entry{circuit, KeyTrial(shape->domain_size)});
}

void KeyOptimiser::close(CircuitId circuit) {
    const std::lock_guard lock(mutex_);
    entries_.erase(circuit);
    if (derivation_ && derivation_->circuit == circuit) derivation_->stop.request_stop();
}

bool KeyOptimiser::is_open(const Circuit& circuit) {
    const std::lock_guard lock(mutex_);
    const Entry* entry = find(circuit.id);
    return entry != nullptr && entry->circuit.get() == &circuit;
}

void KeyOptimiser::obey(const DeriveKey& order, std::vector<Descriptor>& files) {
    const std::lock_guard lock(mutex_);
    const Entry* entry = find(order.circuit);
    if (entry == nullptr)
        return link_.send(DerivationEnded{order.circuit, Failure{Fault::job, "the key is not loaded"}});
    derivation_ = std::make_shared<Derivation>();
    derivation_->circuit = order.circuit;
    derivation_->control.stop = derivation_->stop.get_token();
    derivation_->control.is_device_busy = hooks_.is_device_busy;
    derivation_->control.is_urgent = entry->is_hastened;
    files.resize(2);
    if (!deriver_) deriver_.emplace(1);
    deriver_->post([this, circuit = entry->circuit, derivation = derivation_,
                    given = std::make_shared<std::vector<Descriptor>>(std::move(files))] {
        DerivationEnded report{circuit->id};
        try {
            derive(circuit, given->front(), std::move(given->back()), derivation->control);
        } catch (const std::exception&) {
            report.failure = Failure::current("deriving a key");
            if (owner_of(*report.failure) == Owner::device)
                link_.send(DeviceFailed{backend_.device(), std::nullopt, report.failure->message});
        }
        const std::lock_guard ending(mutex_);
        derivation_ = nullptr;
        link_.send(report);
    });
}

void KeyOptimiser::derive(const Open& circuit, const Descriptor& draft, Descriptor matrices,
                          DerivationControl& control) {
    const MappedFile key = circuit->map_key();
    const auto densities = circuit->map_densities();
    const auto constraints = matrices ? std::make_unique<Matrices>(std::move(matrices)) : nullptr;
    write_derived_key(draft, read_any_key(key, densities.get()), constraints.get(),
                      std::bind_front(hooks_.prove_probe, circuit), backend_, control);
    key.check_unchanged();
}

void KeyOptimiser::obey(const OpenDerivedKey& order, std::vector<Descriptor>& files) {
    const std::lock_guard lock(mutex_);
    Entry* entry = find(order.circuit);
    if (entry == nullptr) return;
    entry->derived_file = std::move(files.at(0));
    entry->is_checked = false;
    entry->trial.offer(order.is_chosen);
    share_loan();
}

void KeyOptimiser::obey(const HastenKey& order) {
    const std::lock_guard lock(mutex_);
    Entry* entry = find(order.circuit);
    // A load that ends between these two looks is still seen.
    const bool is_loading = hooks_.is_loading();
    if (entry == nullptr || (!is_loading && !keys_.find(order.circuit)))
        return link_.send(KeyState{order.circuit, {Optimisation::State::needs_proofs, "the key is not on a device"}});
    entry->is_hastened = true;
    if (derivation_ && derivation_->circuit == order.circuit) derivation_->control.is_urgent = true;
    if (order.is_first || entry->trial.stage() == Stage::ordinary) entry->trial.request();
    if (order.is_first) entry->postponed_until = {};
    share_loan();
    if (entry->trial.stage() == Stage::wanted) link_.send(WantDerivedKey{order.circuit});
    reload_if_wrong(*entry);
    link_.send(KeyState{order.circuit, state_of(*entry)});
}

Optimisation KeyOptimiser::state_of(const Entry& entry) {
    using enum Optimisation::State;
    const KeyTrial& trial = entry.trial;
    if (derivation_ && derivation_->circuit == entry.circuit->id)
        return {working, fmt::format("deriving the key: {}%", derivation_->control.percent())};
    if (trial.stage() == Stage::wanted) return {working, "waiting for the key to be derived"};
    const auto key = keys_.find(entry.circuit->id);
    if (!key || key->is_derived() != entry.borrowed_bytes.has_value()) return {working, "loading the key"};
    if (key->is_building_tables()) return {working, "building tables"};
    if (trial.uses_derived() && !entry.borrowed_bytes)
        return {done,
                "the ordinary key is in use, since " + (std::chrono::steady_clock::now() < entry.postponed_until
                                                            ? entry.why_unused
                                                            : "the memory budget has no room for the derived one")};
    if (trial.stage() == Stage::candidate)
        return {needs_proofs, "the key is derived, and will be tried once the ordinary one has been timed"};
    if (trial.stage() == Stage::on_trial)
        return {needs_proofs, "the derived key is in use, and will stay if it measures faster"};
    const auto state = entry.has_proved ? done : needs_proofs;
    if (trial.stage() == Stage::ordinary)
        return {state, "the ordinary key is in use, since too many rows have wide values for a derived one to gain"};
    if (trial.stage() == Stage::rejected) return {state, "the ordinary key is in use, since " + entry.why_unused};
    const auto speed_up = trial.speed_up();
    return {state, "the derived key is in use" +
                       (speed_up ? fmt::format(", and measured {:.2f} times as fast", *speed_up) : "")};
}

void KeyOptimiser::record(CircuitId circuit, const KeyTrial::Sample& sample) {
    const std::lock_guard lock(mutex_);
    Entry* entry = find(circuit);
    if (entry == nullptr) return;
    entry->has_proved = true;
    const Stage before = entry->trial.stage();
    entry->trial.record(sample);
    // It asks again now and then, since a derivation may have failed for a reason that passes.
    constexpr std::uint64_t proofs_between_wants = 256;
    const Stage now = entry->trial.stage();
    if (now == Stage::wanted && (before != now || ++entry->proofs % proofs_between_wants == 0))
        link_.send(WantDerivedKey{circuit});
    if (before == Stage::on_trial && now != before) conclude(*entry);
    share_loan();
    reload_if_wrong(*entry);
}

void KeyOptimiser::conclude(Entry& entry) {
    const bool is_faster = entry.trial.stage() == Stage::chosen;
    entry.why_unused = fmt::format("the derived one measured {:.2f} times as fast", entry.trial.speed_up().value_or(0));
    log_info("{}: the {} key is chosen, since {}", entry.circuit->key_name, is_faster ? "derived" : "ordinary",
             entry.why_unused);
    link_.send(DerivedKeyJudged{entry.circuit->id, is_faster ? Verdict::faster : Verdict::slower});
    if (!is_faster) entry.derived_file = {};
}

void KeyOptimiser::lend_memory(std::uint64_t bytes) {
    {
        const std::lock_guard lock(mutex_);
        loan_bytes_ = bytes;
        share_loan();
    }
    pass_on_loan();
}

/// A derived key starts only with room to spare, so that a loan which wavers does not have it loaded again and again.
void KeyOptimiser::share_loan() {
    std::uint64_t left = loan_bytes_;
    for (auto& [id, entry] : entries_) {
        const auto& shape = std::get<Groth16Shape>(entry.circuit->shape);
        // Each has an index and a place among the terms, too.
        const std::uint64_t base_bytes =
            (shape.curve == CurveId::bn254 ? sizeof(G1Affine<Bn254>) : sizeof(G1Affine<Bls12381>)) + 8;
        const std::uint64_t extra =
            backend_.device() == cpu_device ? (shape.domain_size + shape.publics + 1) * base_bytes : 0;
        const bool fits = (entry.borrowed_bytes ? extra : 2 * extra) <= left &&
                          std::chrono::steady_clock::now() >= entry.postponed_until;
        const auto before = std::exchange(entry.borrowed_bytes,
                                          entry.trial.uses_derived() && fits ? std::optional(extra) : std::nullopt);
        left -= entry.borrowed_bytes.value_or(0);
        if (before != entry.borrowed_bytes) hooks_.reload(entry.circuit);
    }
}

void KeyOptimiser::pass_on_loan() {
    const std::lock_guard lending(lending_mutex_);
    std::unique_lock lock(mutex_);
    std::uint64_t left = loan_bytes_;
    for (const auto& [id, entry] : entries_) left -= entry.borrowed_bytes.value_or(0);
    lock.unlock();
    backend_.lend_memory(left);
}

void KeyOptimiser::reload_if_wrong(const Entry& entry) {
    const auto key = keys_.find(entry.circuit->id);
    if (key && key->is_derived() != entry.borrowed_bytes.has_value()) hooks_.reload(entry.circuit);
}

bool KeyOptimiser::is_in_wrong_form(CircuitId circuit) {
    const std::lock_guard lock(mutex_);
    const Entry* entry = find(circuit);
    const auto key = entry != nullptr ? keys_.find(circuit) : nullptr;
    return key && key->is_derived() != entry->borrowed_bytes.has_value();
}

std::unique_ptr<LoadedKey> KeyOptimiser::load_derived(const Circuit& circuit, const SharedCopySource& copies) {
    pass_on_loan();
    std::unique_lock lock(mutex_);
    Entry* entry = find(circuit.id);
    if (entry != nullptr) entry->has_proved = false;
    if (entry == nullptr || !entry->borrowed_bytes) return nullptr;
    const bool is_checked = entry->is_checked;
    try {
        Descriptor file = entry->derived_file.duplicate();
        lock.unlock();
        const DerivedFile derived(std::move(file));
        auto key = load_derived_prover(backend_, circuit.map_key(), circuit.map_densities().get(), derived, copies);
        if (!is_checked) derived.check(*key);
        lock.lock();
        if (Entry* loaded = find(circuit.id)) loaded->is_checked = true;
        return key;
    } catch (const Error& error) {
        if (error.fault() == Fault::device) throw;
        if (!lock) lock.lock();
        if (Entry* failed = find(circuit.id)) fall_back(*failed, error);
        return nullptr;
    }
}

void KeyOptimiser::fall_back(Entry& entry, const Error& error) {
    log_warning("{}: the ordinary key is used, since {}", entry.circuit->key_name, error.what());
    entry.why_unused = error.what();
    entry.borrowed_bytes.reset();
    const auto* bad = dynamic_cast<const BadDerivedKey*>(&error);
    if (bad == nullptr) {
        // Each try holds up the circuit's jobs for two loads.
        entry.postponed_until = std::chrono::steady_clock::now() + std::chrono::hours(24);
        return;
    }
    entry.derived_file = {};
    bad->is_wrong ? entry.trial.reject() : entry.trial.withdraw();
    link_.send(DerivedKeyJudged{entry.circuit->id, bad->is_wrong ? Verdict::wrong : Verdict::damaged});
}

}  // namespace millrace::gpu_worker
