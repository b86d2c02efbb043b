#pragma once

#include "coordinator/scheduler/state.hpp"
#include "coordinator/scheduler/synthesis_limit.hpp"

namespace millrace::scheduler {

/// How many more partitions of a circuit a host would start now, if their priority is at least `lowest`.
struct Demand {
    Priority lowest = Priority::low;
    std::uint32_t partitions = 0;
};

/// The work that one node's devices will do before a given partition.
struct Supply {
    NodeId node = any_node;
    std::set<std::string_view> devices;
    std::size_t depth = 0, partitions = 0;
    double device_ms = 0;
    /// Whether the partition should start now; and whether the devices will idle unless it does.
    bool due = false, overdue = false;
    /// Equal to `due`, unless fixed slots replace pacing.
    bool wanted = false;

    [[nodiscard]] double lasts_ms() const { return device_ms / std::max<std::size_t>(devices.size(), 1); }
    [[nodiscard]] double partitions_each() const {
        return static_cast<double>(partitions) / std::max<std::size_t>(devices.size(), 1);
    }
};

/// Decides when each synthesis starts, and where, from what it has measured. A partition that starts now reaches a
/// device one synthesis later, so it starts when the work ahead of it would keep that node's devices busy for little
/// longer than that.
class Pacer {
public:
    /// A NUMA node that has, or had, synthesis processes.
    struct Node {
        SynthesisLimit limit;
        /// The total running time of all the node's syntheses.
        double work_ms = 0;
    };

    explicit Pacer(const State& state) : state_(state) {}

    void add_node(NodeId node) { nodes_.try_emplace(node); }
    [[nodiscard]] const std::map<NodeId, Node>& nodes() const { return nodes_; }
    void forget(CircuitId circuit) {
        std::erase_if(paces_, [circuit](const auto& entry) { return entry.first.first == circuit; });
    }

    [[nodiscard]] std::vector<Supply> supplies(const Circuit& circuit, const Turn& turn) const;
    std::optional<std::pair<WorkerId, NodeId>> place_synthesis(const Circuit& circuit, const Turn& turn);
    [[nodiscard]] bool has_synthesiser_for(bool critical) const;
    [[nodiscard]] unsigned synthesis_limit(NodeId node) const;
    [[nodiscard]] std::optional<Demand> demand_for(CircuitId id) const;
    /// What one of the circuit's partitions costs a device of that node, or 0 until it has been measured.
    [[nodiscard]] double device_ms(CircuitId circuit, NodeId node) const;
    /// The same on any node, and never 0: what the partition takes of its user's share.
    [[nodiscard]] double booked_ms(CircuitId circuit) const;

    void advance_clock(double ms);
    /// Returns why the node's limit changed, if it did.
    std::optional<SynthesisLimit::Reason> measure_synthesis(NodeId node, const Task& task);
    void measure_proof(const Worker& worker, const Task& task, const Proved& report);

private:
    struct Pace {
        Estimate synthesis_ms, device_ms;
        double best_upload_bytes_per_ms = 0;
    };

    std::optional<WorkerId> find_synthesiser(NodeId node, bool critical, bool overdue);
    [[nodiscard]] unsigned synthesisers_on(NodeId node) const;

    const State& state_;
    std::map<NodeId, Node> nodes_;
    /// By circuit, and by the node whose devices the partitions are for.
    std::map<std::pair<CircuitId, NodeId>, Pace> paces_;
    /// When each device last ended a partition. Each node's CPUs count as a device.
    std::map<std::pair<std::string, NodeId>, Instant> last_proofs_;
};

}  // namespace millrace::scheduler
