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

    std::vector<CircuitRecord::Waiter>& waiters = folder_waiters_[name];
    waiters.emplace_back(when_loaded);
    if (waiters.size() == 1) read_folder_key(name, *path);
}

void Coordinator::read_folder_key(const std::string& name, const std::string& path) {
    const auto take_waiters = [this, name]() -> CircuitRecord::Waiter {
        return [waiters = std::move(folder_waiters_.extract(name).mapped())](const Reply& reply) {
            for (const CircuitRecord::Waiter& waiter : waiters) waiter(reply);
        };
    };
    loop_.in_background(
        [this, name, path, take_waiters, hold = hold_kept_files(),
         kept_names = circuits_.kept_names()]() -> EventLoop::Callback {
            try {
                CircuitFiles files = inspect_filecoin_key(path, name);
                files.key_sha256 = known_digests_.sha256(MappedFile(files.key.descriptor()->duplicate(), path));
                files.keep(state_->circuits, kept_names);
                return [this, name, files, take_waiters, hold] { add_folder_key(name, files, take_waiters()); };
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
        if (old->files.key_sha256 != files.key_sha256) remove_circuit(*old);
    }
    try {
        add_circuit(request, files, respond, false);
    } catch (const Error&) {
        respond(Failure::current("adding a key"));
    }
}

}  // namespace millrace::coordinator
