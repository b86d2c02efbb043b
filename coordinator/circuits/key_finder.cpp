#include "coordinator/circuits/key_finder.hpp"

#include "common/base/printable.hpp"
#include "coordinator/circuits/filecoin_params.hpp"

namespace millrace::coordinator {

using namespace protocol;

void KeyFinder::serve(const FindCircuit& request, const Call& call) {
    // Answers once the circuit has loaded. It may have been renamed by then.
    const auto describing = [this, preferred = request.preferred, respond = call.respond](const FileStamp& stamp,
                                                                                          const std::string& sha256) {
        return [this, preferred, respond, stamp, sha256](const Reply& reply) {
            if (!std::holds_alternative<Done>(reply)) return respond(reply);
            const CircuitRecord* circuit = circuits_.find_by_key(stamp, sha256, preferred);
            respond(circuit != nullptr
                        ? Reply{circuit->status()}
                        : Failure{Fault::job, "the key's circuit was removed just now", Reason::no_such_circuit});
        };
    };
    const auto answer_if_known = [this, preferred = request.preferred, describing](const FileStamp& stamp,
                                                                                   const std::string& sha256) {
        CircuitRecord* circuit = circuits_.find_by_key(stamp, sha256, preferred);
        if (circuit == nullptr) return false;
        registry_.await(*circuit, describing(stamp, sha256));
        return true;
    };
    if (call.files->size() != 1) fail(Fault::input, "a request to find a circuit lacks its key");
    if (answer_if_known(FileStamp::of(call.files->front()), "")) return;
    // Hashing takes longer than some proofs, so a key of no known size is not read.
    const auto has_its_size = [bytes = FileStamp::of(call.files->front()).size_bytes](const CircuitRecord* circuit) {
        return circuit->files.header.key() != nullptr && circuit->files.header.key()->file_bytes == bytes;
    };
    if (const auto named = circuits_.named(); !request.adds && std::none_of(named.begin(), named.end(), has_its_size))
        refuse(Fault::job, Reason::no_such_circuit, "the cluster has no circuit for {}", printable(request.key_name));

    host_.prepare(
        call.respond,
        [this, request, describing, answer_if_known, descriptors = call.files,
         may_add = call.is_admin && request.adds] {
            CircuitFiles files = CircuitFiles::inspect({.key_name = request.key_name}, *descriptors);
            if (host_.state) files.key.set_sha256(known_digests_.sha256(files.key.map()));
            return [this, describing, answer_if_known, files, may_add] {
                if (answer_if_known(files.key.given_stamp(), files.key.sha256())) return;
                if (!may_add) {
                    refuse(
                        Fault::job, Reason::forbidden,
                        "the cluster has no circuit for {}. Have an administrator add it with `millrace circuit add`",
                        files.key.name());
                }
                const auto describe = describing(files.key.given_stamp(), files.key.sha256());
                if (!host_.state)
                    return registry_.add({.name = fmt::format("key-{}", ++automatic_circuits_)}, files, describe,
                                         NamedBy::coordinator);
                const std::string name = "key-" + files.key.sha256().substr(0, 16);
                read_key_once(
                    name, [files] { return files; }, describe,
                    [this, name](const CircuitFiles& kept, const auto& waiter) {
                        registry_.add({.name = name}, kept, waiter, NamedBy::coordinator);
                    });
            };
        },
        EventLoop::Lane::circuits);
}

/// A key from the folder is visited only once it has loaded, so that no job is accepted for one that is damaged.
void KeyFinder::with_circuit(const std::string& name, const Call& call,
                             const std::function<void(CircuitRecord&)>& visit) {
    const auto path = host_.state ? filecoin_key_path(host_.config.filecoin_params, name) : std::nullopt;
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
void KeyFinder::read_key_once(const std::string& name, const std::function<CircuitFiles()>& inspect,
                              const Waiter& respond,
                              const std::function<void(const CircuitFiles&, const Waiter&)>& add) {
    key_waiters_[name].push_back(respond);
    if (key_waiters_[name].size() > 1) return;
    const auto take_waiters = [this, name]() -> Waiter {
        return [waiters = std::move(key_waiters_.extract(name).mapped())](const Reply& reply) {
            for (const Waiter& waiter : waiters) waiter(reply);
        };
    };
    const auto show = [this, name](const std::string& stage) {
        host_.loop.post([this, name, stage] {
            for (const Waiter& waiter : key_waiters_.at(name)) waiter(Progress{.stage = stage});
        });
    };
    host_.loop.in_background(
        [this, inspect, add, take_waiters, show, hold = registry_.hold_kept_files()]() -> EventLoop::Callback {
            try {
                CircuitFiles files = inspect();
                files.keep(host_.state->circuits, show);
                return [add, files, take_waiters, hold] {
                    const Waiter waiters = take_waiters();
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

void KeyFinder::add_folder_key(const std::string& name, const CircuitFiles& files, const Waiter& respond) {
    AddCircuit request{.name = name};
    if (CircuitRecord* old = circuits_.find(name)) {
        // An operator has added one meanwhile.
        if (old->files.folder_stamp.empty()) return respond(Done{});
        request.priority = old->priority;
        old->files.folder_stamp = files.folder_stamp;
        if (old->files.key.sha256() != files.key.sha256()) registry_.remove(*old);
    }
    registry_.add(request, files, respond);
}

}  // namespace millrace::coordinator
