#pragma once

#include "coordinator/circuits/circuit_registry.hpp"

namespace millrace::coordinator {

/// Makes the cluster's circuits follow those that the configuration declares.
class DeclaredCircuits {
public:
    using Changes = std::vector<protocol::CircuitChange>;

    DeclaredCircuits(Host& host, CircuitTable& circuits, CircuitRegistry& registry)
        : host_(host), circuits_(circuits), registry_(registry) {}

    /// Throws unless every circuit's files open, and their headers agree. It runs on any thread.
    static void check(const Config& config);

    /// Adds or replaces each declared circuit whose files have changed. If none of those fails, it then removes the
    /// circuits that are no longer declared, so a mistake in renaming one does not lose it.
    void apply(const std::function<void(const Changes&)>& then);

    /// The declared circuits that take no jobs now.
    [[nodiscard]] std::vector<std::string> awaited() const;
    /// By name, why the declared version did not load.
    [[nodiscard]] const std::map<std::string, std::string>& errors() const { return errors_; }

private:
    /// What a circuit was made from, which tells without hashing that it need not be made again.
    struct Version {
        DeclaredCircuit declared;
        std::vector<FileStamp> stamps;

        friend bool operator==(const Version&, const Version&) = default;
    };

    void apply_one(const std::string& name, const DeclaredCircuit& declared, const std::shared_ptr<Changes>& changes);
    void add(const std::string& name, const Version& version, const CircuitFiles& files,
             const std::shared_ptr<Changes>& changes);
    void note_failure(const std::string& name, const std::string& error, Changes& changes);
    void remove_undeclared(Changes& changes);
    /// False once a later reload has taken over. Only the latest one changes circuits.
    [[nodiscard]] bool is_latest(const Changes& changes) const { return latest_.get() == &changes; }

    Host& host_;
    CircuitTable& circuits_;
    CircuitRegistry& registry_;
    std::shared_ptr<const Changes> latest_;
    std::map<std::string, Version> applied_;
    std::map<std::string, std::string> errors_;
};

}  // namespace millrace::coordinator
