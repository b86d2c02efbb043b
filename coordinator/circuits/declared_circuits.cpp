#include "coordinator/circuits/declared_circuits.hpp"

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/circuit/witness_data.hpp"
#include "common/os/sandbox.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;

CircuitFiles inspect_declared(const std::string& name, const DeclaredCircuit& declared) {
    AddCircuit request{.name = name, .key_name = declared.key, .filecoin = declared.filecoin};
    std::vector<Descriptor> files;
    const auto open = [&](const std::string& path) {
        // A pipe would be waited for.
        if (std::error_code error; !std::filesystem::is_regular_file(path, error))
            fail(Fault::input, "cannot open {}: {}{}", printable(path), error ? error.message() : "it is not a file",
                 sandbox_hint(path));
        files.push_back(open_input(path));
        return path;
    };
    open(declared.key);
    if (!declared.r1cs.empty()) request.r1cs_name = open(declared.r1cs);
    if (!declared.wasm.empty()) request.source = {WitnessSource::Kind::wasm, open(declared.wasm)};
    if (!declared.witness_program.empty()) {
        request.source = {WitnessSource::Kind::program, open(declared.witness_program)};
        const auto data = witness_data_path(declared.witness_program);
        request.has_source_data = data.has_value();
        if (data) open(*data);
    }
    if (!declared.vkey.empty()) request.vkey_name = open(declared.vkey);
    return CircuitFiles::inspect(request, files);
}

}  // namespace

void DeclaredCircuits::check(const Config& config) {
    for (const auto& [name, declared] : config.circuits) {
        try {
            inspect_declared(name, declared);
        } catch (const Error& error) {
            fail(error.fault(), "circuit '{}': {}", name, error.what());
        }
    }
}

void DeclaredCircuits::apply(const std::function<void(const Changes&)>& then) {
    const auto is_undeclared = [this](const auto& entry) { return !host_.config.circuits.contains(entry.first); };
    std::erase_if(errors_, is_undeclared);
    std::erase_if(applied_, is_undeclared);
    const auto list = std::make_shared<Changes>();
    latest_ = list;
    const auto token = host_.token([this, list, then] {
        if (is_latest(*list) && errors_.empty()) remove_undeclared(*list);
        std::sort(list->begin(), list->end(),
                  [](const auto& left, const auto& right) { return left.name < right.name; });
        host_.store->flush([list, then](const auto&) { then(*list); });
    });
    // Each circuit holds a copy until it has loaded or failed.
    const std::shared_ptr<Changes> changes(token, list.get());
    for (const auto& [name, declared] : host_.config.circuits) apply_one(name, declared, changes);
}

void DeclaredCircuits::apply_one(const std::string& name, const DeclaredCircuit& declared,
                                 const std::shared_ptr<Changes>& changes) {
    const CircuitRecord* const circuit = circuits_.find(name);
    const bool is_settled = circuit != nullptr && !circuit->obstacle() && applied_.contains(name);
    host_.loop.in_background(
        [=, this, applied = is_settled ? applied_.at(name) : Version(),
         hold = registry_.hold_kept_files()]() -> EventLoop::Callback {
            try {
                CircuitFiles files = inspect_declared(name, declared);
                Version version{declared};
                for (const CircuitFile* file : files.all()) version.stamps.push_back(file->given_stamp());
                if (files.vkey) version.stamps.push_back(files.vkey->given_stamp());
                if (version == applied)
                    return [this, name, changes] {
                        if (is_latest(*changes)) errors_.erase(name);
                    };
                files.keep(host_.state->circuits, [](const std::string&) {});
                return [this, name, version, files, changes, hold] { add(name, version, files, changes); };
            } catch (const std::exception&) {
                return [=, this, failure = Failure::current("reading its files")] {
                    note_failure(name, failure.message, *changes);
                };
            }
        },
        EventLoop::Lane::circuits);
}

void DeclaredCircuits::add(const std::string& name, const Version& version, const CircuitFiles& files,
                           const std::shared_ptr<Changes>& changes) {
    if (!is_latest(*changes)) return;
    applied_.erase(name);
    const CircuitRecord* const old = circuits_.find(name);
    const std::string change = old == nullptr ? "added" : old->obstacle() || !files.is(old->files) ? "replaced" : "";
    const auto on_loaded = [=, this](const Reply& reply) {
        if (const auto* failure = std::get_if<Failure>(&reply)) return note_failure(name, failure->message, *changes);
        if (!std::holds_alternative<Done>(reply)) return;
        if (!change.empty()) changes->push_back({name, change});
        if (!is_latest(*changes)) return;
        applied_[name] = version;
        errors_.erase(name);
    };
    const AddCircuit request{
        .name = name, .priority = version.declared.priority.value_or(files.usual_priority()), .replaces = true};
    registry_.add(request, files, on_loaded, NamedBy::configuration);
}

void DeclaredCircuits::note_failure(const std::string& name, const std::string& error, Changes& changes) {
    changes.push_back({name, "failed", error});
    if (!is_latest(changes)) return;
    errors_[name] = error;
    log_warning("circuit '{}' is not as the configuration declares it: {}", name, error);
}

void DeclaredCircuits::remove_undeclared(Changes& changes) {
    for (const CircuitRecord* circuit : circuits_.named()) {
        if (circuit->named_by != NamedBy::configuration || host_.config.circuits.contains(circuit->name)) continue;
        changes.push_back({circuit->name, "removed"});
        host_.record(ClusterEvent::Kind::change,
                     fmt::format("circuit '{}' is no longer declared, and is removed", circuit->name));
        registry_.remove(circuits_.at(circuit->id));
    }
}

std::vector<std::string> DeclaredCircuits::awaited() const {
    std::vector<std::string> names;
    for (const auto& [name, declared] : host_.config.circuits) {
        const CircuitRecord* const circuit = circuits_.find(name);
        if (circuit == nullptr || circuit->obstacle() || !(circuit->ready || circuit->evicted)) names.push_back(name);
    }
    return names;
}

}  // namespace millrace::coordinator
