#include "coordinator/circuits/circuit_table.hpp"

#include "common/base/printable.hpp"

namespace millrace::coordinator {

using namespace protocol;

CircuitStatus CircuitRecord::status() const {
    const auto why_not = obstacle();
    std::vector<FileOrigin> origins;
    for (const CircuitFile* file : files.all()) {
        if (!file->stored().origin.path.empty()) origins.push_back(file->stored().origin);
    }
    return {.name = name,
            .state = why_not   ? "failed"
                     : ready   ? "ready"
                     : evicted ? "evicted"
                               : "loading",
            .error = why_not ? why_not->message : "",
            .shape = files.header.shape(),
            .key_sha256 = files.key.sha256(),
            .has_r1cs = files.r1cs.has_value(),
            .priority = priority,
            .key_format = files.header.format,
            .source = files.source,
            .filecoin = files.filecoin_id(),
            .origins = std::move(origins)};
}

store::StoredCircuit CircuitRecord::stored() const {
    store::StoredCircuit stored{id, name, removed, named_by == NamedBy::coordinator, priority, files.key.stored()};
    stored.filecoin = files.filecoin_id();
    stored.declared = named_by == NamedBy::configuration;
    stored.folder_stamp = files.folder_stamp;
    if (files.r1cs) stored.r1cs = files.r1cs->stored();
    if (files.source_file) stored.source = files.source_file->stored();
    if (files.source_data) stored.source_data = files.source_data->stored();
    stored.source_is_program = files.has_program();
    return stored;
}

std::optional<Failure> CircuitRecord::obstacle() const {
    if (files.key.rewritten()) return changed(files.key);
    if (files.source_file && files.source_file->rewritten()) return changed(*files.source_file);
    return failure;
}

Failure CircuitRecord::changed(const CircuitFile& file) const {
    // A private cluster's one client chose the open file, and cannot add it again.
    if (file.sha256().empty()) return {Fault::input, fmt::format("{} changed while it was in use", file.name())};
    return {Fault::job,
            fmt::format("the cluster's copy of {} has been written to. Add circuit '{}' again", file.name(), name),
            Reason::this_host};
}

CircuitRecord& CircuitTable::add(const std::string& name, CircuitFiles files) {
    const CircuitId id = next_id_++;
    CircuitRecord record{.id = id, .name = name, .files = std::move(files)};
    if (record.files.sample || !ids_.emplace(name, id).second) record.succession = CircuitRecord::Succession::loading;
    return records_.emplace(id, std::move(record)).first->second;
}

CircuitRecord& CircuitTable::restore(const store::StoredCircuit& stored, CircuitFiles files) {
    if (!stored.removed) ids_.emplace(stored.name, stored.id);
    CircuitRecord record{.id = stored.id,
                         .name = stored.name,
                         .files = std::move(files),
                         .named_by = stored.automatic  ? NamedBy::coordinator
                                     : stored.declared ? NamedBy::configuration
                                                       : NamedBy::command,
                         .priority = stored.priority,
                         .removed = stored.removed};
    return records_.emplace(stored.id, std::move(record)).first->second;
}

std::set<std::string> CircuitTable::kept_names() const {
    std::set<std::string> names;
    for (const auto& [id, circuit] : records_) {
        for (const CircuitFile* file : circuit.files.all()) names.insert(file->stored().kept_name);
    }
    return names;
}

void CircuitTable::rename(CircuitRecord& circuit, const std::string& name) {
    ids_.erase(std::exchange(circuit.name, name));
    ids_.emplace(name, circuit.id);
}

CircuitRecord* CircuitTable::find(CircuitId id) {
    const auto found = records_.find(id);
    return found == records_.end() ? nullptr : &found->second;
}

CircuitRecord* CircuitTable::find(const std::string& name) {
    const auto found = ids_.find(name);
    return found == ids_.end() ? nullptr : find(found->second);
}

CircuitRecord* CircuitTable::find_automatic(const std::string& sha256) {
    for (const auto& [name, id] : ids_) {
        if (CircuitRecord& circuit = records_.at(id);
            circuit.named_by == NamedBy::coordinator && !sha256.empty() && circuit.files.key.sha256() == sha256)
            return &circuit;
    }
    return nullptr;
}

CircuitRecord* CircuitTable::find_successor(const std::string& name) {
    for (auto& [id, circuit] : records_) {
        if (circuit.is_successor() && circuit.succession != CircuitRecord::Succession::storing && !circuit.removed &&
            circuit.name == name)
            return &circuit;
    }
    return nullptr;
}

CircuitRecord* CircuitTable::find_by_key(const FileStamp& stamp, const std::string& sha256,
                                         const std::string& preferred) {
    CircuitRecord* found = nullptr;
    for (const auto& [name, id] : ids_) {
        CircuitRecord& circuit = records_.at(id);
        const bool same =
            circuit.files.key.given_stamp() == stamp || (!sha256.empty() && circuit.files.key.sha256() == sha256);
        if (same && !circuit.obstacle() &&
            (found == nullptr || name == preferred ||
             (found->named_by == NamedBy::coordinator && found->name != preferred)))
            found = &circuit;
    }
    return found;
}

CircuitRecord& CircuitTable::at(const std::string& name) {
    if (CircuitRecord* circuit = find(name)) return *circuit;
    refuse(Fault::job, Reason::no_such_circuit, "there is no circuit named '{}'. Add it with `millrace circuit add`",
           printable(name));
}

std::vector<const CircuitRecord*> CircuitTable::named() const {
    std::vector<const CircuitRecord*> result;
    result.reserve(ids_.size());
    for (const auto& [name, id] : ids_) result.push_back(&records_.at(id));
    return result;
}

}  // namespace millrace::coordinator
