// Keys in `filecoin_params` are tens of gigabytes, and few hosts need them all, so each is added when it is first
// named.
#include "coordinator/coordinator.hpp"
#include "coordinator/filecoin_params.hpp"

namespace millrace::coordinator {

using namespace protocol;

/// A key from the folder is visited only once it has loaded, so that no job is accepted for one that is damaged.
void Coordinator::with_circuit(const std::string& name, const Call& call,
                               const std::function<void(CircuitRecord&)>& visit) {
    const auto path = state_ ? filecoin_key_path(config_.filecoin_params, name) : std::nullopt;
    CircuitRecord* const circuit = circuits_.find(name);
    if (!path || (circuit != nullptr && circuit->files.folder_stamp.empty())) return visit(circuits_.at(name));

    const auto when_loaded = [this, name, visit, respond = call.respond](const Reply& reply) {
        if (!std::holds_alternative<Done>(reply)) return respond(reply);
        answering_errors(respond, [&] { visit(circuits_.at(name)); });
    };
    const std::string stamp = folder_stamp_of(*path);
    if (circuit != nullptr && (stamp.empty() || (stamp == circuit->files.folder_stamp && !circuit->obstacle())))
        return circuit->is_new ? circuit->waiters.push_back(when_loaded) : visit(*circuit);

    read_key_once(
        name, [name, path] { return inspect_filecoin_key(*path, name); }, when_loaded,
        [this, name](const CircuitFiles& files, const auto& waiter) { add_folder_key(name, files, waiter); });
}

/// Requests that need the same key share one reading and one copy of it. `add` then answers them all.
void Coordinator::read_key_once(const std::string& name, const std::function<CircuitFiles()>& inspect,
                                const CircuitRecord::Waiter& respond,
                                const std::function<void(const CircuitFiles&, const CircuitRecord::Waiter&)>& add) {
    key_waiters_[name].push_back(respond);
    if (key_waiters_[name].size() > 1) return;
    const auto take_waiters = [this, name]() -> CircuitRecord::Waiter {
        return [waiters = std::move(key_waiters_.extract(name).mapped())](const Reply& reply) {
            for (const CircuitRecord::Waiter& waiter : waiters) waiter(reply);
        };
    };
    const auto show = [this, name](const std::string& stage) {
        loop_.post([this, name, stage] {
            for (const CircuitRecord::Waiter& waiter : key_waiters_.at(name)) waiter(Progress{.stage = stage});
        });
    };
    loop_.in_background(
        [this, inspect, add, take_waiters, show, hold = hold_kept_files()]() -> EventLoop::Callback {
            try {
                CircuitFiles files = inspect();
                files.keep(state_->circuits, show);
                return [add, files, take_waiters, hold] {
                    const CircuitRecord::Waiter waiters = take_waiters();
                    try {
                        add(files, waiters);
                    } catch (const Error&) {
                        waiters(Failure::current("adding a key"));
                    }
                };
            } catch (const std::exception&) {
                return [take_waiters, failure = Failure::current("reading a key")] { take_waiters()(failure); };
            }
        },
        EventLoop::Lane::circuits);
}

void Coordinator::add_folder_key(const std::string& name, const CircuitFiles& files,
                                 const CircuitRecord::Waiter& respond) {
    AddCircuit request{.name = name};
    if (CircuitRecord* old = circuits_.find(name)) {
        // An operator has added one meanwhile.
        if (old->files.folder_stamp.empty()) return respond(Done{});
        request.priority = old->priority;
        old->files.folder_stamp = files.folder_stamp;
        if (old->files.key.sha256() != files.key.sha256()) remove_circuit(*old);
    }
    add_circuit(request, files, respond, false);
}

}  // namespace millrace::coordinator
