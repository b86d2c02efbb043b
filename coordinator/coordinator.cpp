#include "coordinator/coordinator.hpp"

#include "common/base/log.hpp"
#include "common/os/accounts.hpp"
#include "common/os/host_memory.hpp"
#include "common/os/random_bytes.hpp"
#include "common/timeline/mark.hpp"
#include "coordinator/store/sqlite/sqlite_store.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

/// The circuit whose files the report says were read, or could not be.
std::optional<CircuitId> circuit_read_by(const Report& report) {
    if (const auto* built = std::get_if<MatricesBuilt>(&report)) return built->circuit;
    if (const auto* loaded = std::get_if<KeyLoaded>(&report)) return loaded->circuit;
    if (const auto* refused = std::get_if<CircuitRefused>(&report)) return refused->circuit;
    return std::nullopt;
}

Settings settings_of(const Launch& launch) {
    if (launch.segment_bytes < min_segment_bytes) fail(Fault::input, "no usable segment size was given");
    return {.budget_bytes = launch.budget_bytes != 0 ? launch.budget_bytes : default_budget_bytes(),
            .segment_bytes = launch.segment_bytes,
            .packed = launch.packed,
            .precompute = launch.precompute,
            .synthesis_slots = launch.synthesis_slots,
            .spare_synthesiser = launch.spare_synthesiser,
            .timeline = !launch.address.is_private(),
            .huge_pages = launch.huge_pages,
            .waits_for_host = !launch.address.is_private()};
}

Epoch new_epoch(std::uint64_t identity) {
    constexpr Epoch own_bits = ~Epoch{0} >> 4 * epoch_digits;
    return (identity & ~own_bits) | (random_value<Epoch>() & own_bits);
}

}  // namespace

Coordinator::Coordinator(EventLoop& loop, const Launch& launch)
    : loop_(loop),
      address_(launch.address),
      config_path_(launch.config_path),
      config_(parse_config(launch.config_yaml, "the configuration")),
      admin_group_(config_.admin_group.empty() || address_.is_private()
                       ? std::nullopt
                       : std::optional(group_named(config_.admin_group))),
      settings_(settings_of(launch)),
      state_(address_.is_private() ? nullptr
                                   : std::make_unique<StateFolder>(std::filesystem::path(address_.text()) / "state")),
      store_(store::open_sqlite_store(
          state_ ? std::optional(state_->database_path) : std::nullopt,
          [&loop](EventLoop::Callback callback) { loop.post(std::move(callback)); }, state_ && state_->has_files())),
      snapshot_(store_->load()),
      epoch_(new_epoch(snapshot_.identity)),
      scheduler_(settings_),
      jobs_(epoch_),
      workers_(loop, Descriptor(orders_descriptor), epoch_, settings_.segment_bytes,
               {.on_enlisted =
                    [this](WorkerId worker, Role role) {
                        feed(WorkerEnlisted{worker, role});
                    },
                .on_report =
                    [this](WorkerId worker, Report report, std::vector<Descriptor> files) {
                        on_report(worker, std::move(report), std::move(files));
                    },
                .on_exited =
                    [this](WorkerId worker) {
                        courier_.forget_worker(worker);
                        feed(WorkerExited{worker});
                    }}),
      courier_(workers_, circuits_, jobs_, settings_, state_.get()),
      producers_({circuits_, jobs_, courier_, settings_, epoch_, [this](Event event) { feed(std::move(event)); },
                  [this](CircuitRecord& circuit) { renew_circuit(circuit); }}),
      listener_(requests_descriptor),
      listener_watch_(loop, listener_.get()) {
    mark("CLUSTER_START", std::nullopt, "");
    if (state_) recover(std::exchange(snapshot_, {}));
    // A reload outlasts a restart.
    if (state_ && !config_path_.empty()) {
        try {
            reload();
        } catch (const Error& error) {
            log_warning("keeping the configuration that the cluster started with: {}", error.what());
        }
    }
    if (state_ && !config_.store_url.empty()) join_farm();
    log_info("taking requests, with a memory budget of {}", format_bytes(settings_.budget_bytes));
    accept_connections();
    loop_.after(std::chrono::seconds(state_ ? 0 : 1), [this] { tick(); });
}

void Coordinator::join_farm() {
    const auto start_claim = [this](JobId id, const store::StoredJob& job, const std::vector<Blinding>& blindings,
                                    SharedDescriptor input) {
        start_job(id, job, blindings, {.open_inputs = {std::move(input)}, .is_claim = true});
    };
    farm_ = std::make_unique<Farm>(
        loop_, Farm::Home{config_, *state_, scheduler_, circuits_, epoch_, [this] { return state_name(); }, start_claim,
                          [this](Event event) { feed(std::move(event)); }});
}

/// Once the last copy is gone, on whichever thread, `then` runs on the coordinator's.
std::shared_ptr<void> Coordinator::token(EventLoop::Callback then) {
    return {nullptr, [this, then = std::move(then)](void*) { loop_.post(then); }};
}

void Coordinator::feed(Event event) {
    if (farm_) farm_->on_scheduled();
    events_.push_back(std::move(event));
    if (events_.size() > 1) return;  // A call further up is working through them.
    try {
        for (; !events_.empty(); events_.pop_front()) {
            for (const Command& command : scheduler_.on(events_.front(), std::chrono::steady_clock::now())) {
                std::visit([this](const auto& alternative) { this->execute(alternative); }, command);
            }
        }
    } catch (...) {
        // With commands half carried out, jobs would wait for ever. A restart begins again from the store.
        log_line(LogLevel::error, Failure::current("scheduling").message);
        std::_Exit(EXIT_FAILURE);
    }
}

void Coordinator::on_report(WorkerId worker, Report report, std::vector<Descriptor> descriptors) {
    if (auto* marked = std::get_if<Marked>(&report)) {
        for (std::string& line : marked->lines) recent_marks_.add(std::move(line));
        return;
    }
    if (auto* logged = std::get_if<Logged>(&report)) {
        if (JobRecord* job = jobs_.find_unfinished(logged->task.job))
            job->logs[logged->task.partition] = std::move(logged->text);
        return;
    }
    if (const auto* preparing = std::get_if<Preparing>(&report)) {
        CircuitRecord* circuit = circuits_.find(preparing->circuit);
        if (circuit == nullptr) return;
        for (const auto& respond : circuit->waiters) respond(Progress{.stage = preparing->stage});
        circuit->stage = preparing->stage;
        return;
    }
    if (const auto id = circuit_read_by(report)) {
        CircuitRecord* circuit = circuits_.find(*id);
        if (circuit == nullptr) return;
        // Whatever the worker made of a key that changed, it was not the key that was added.
        if (circuit->files.key.rewritten()) {
            report = CircuitRefused{*id, circuit->changed(circuit->files.key)};
        } else if (std::holds_alternative<MatricesBuilt>(report)) {
            circuit->stage.clear();
            auto next = descriptors.begin();
            if (next != descriptors.end() && !circuit->files.filecoin) circuit->matrices = share(std::move(*next++));
            if (next != descriptors.end()) circuit->densities = share(std::move(*next));
        }
    }
    feed(WorkerReported{worker, std::move(report)});
}

void Coordinator::execute(const SendOrder& command) {
    if (auto refusal = courier_.deliver(command.worker, command.order)) {
        feed(WorkerReported{command.worker, std::move(*refusal)});
    }
}

void Coordinator::execute(const DestroySegments& command) { courier_.destroy_segments(command.segments); }

void Coordinator::execute(const DestroyCopy& command) { courier_.destroy_copy(command.copy); }

void Coordinator::execute(const KillWorker& command) { workers_.kill(command.worker); }

void Coordinator::execute(const Warn& command) { log_warning("{}", command.message); }

void Coordinator::execute(const Mark& command) {
    if (!command.task) return mark(command.event, std::nullopt, command.details);
    mark(command.event, command.task->job,
         fmt::format("partition={},attempt={}{}{}", command.task->partition, command.task->attempt,
                     command.details.empty() ? "" : ",", command.details));
}

void Coordinator::mark(std::string_view event, std::optional<JobId> job, const std::string& details) {
    if (settings_.timeline)
        recent_marks_.add(timeline::mark(event, job ? jobs_.public_id(*job) : timeline::no_job, details));
}

}  // namespace millrace::coordinator
