#pragma once

#include "coordinator/circuits/key_finder.hpp"
#include "coordinator/requests/rights.hpp"

namespace millrace::coordinator {

/// Serves the requests that name a circuit.
class CircuitRequests {
public:
    CircuitRequests(Host& host, SchedulerDriver& driver, const Rights& rights, CircuitTable& circuits,
                    CircuitRegistry& registry, KeyFinder& finder)
        : host_(host), driver_(driver), rights_(rights), circuits_(circuits), registry_(registry), finder_(finder) {}

    void serve(const protocol::AddCircuit& request, const Call& call);
    void serve(const protocol::DescribeCircuit& request, const Call& call);
    void serve(const protocol::AskVerifyingKey& request, const Call& call);
    void serve(const protocol::RemoveCircuit& request, const Call& call);
    void serve(const protocol::Preload& request, const Call& call);
    void serve(const protocol::Evict& request, const Call& call);

private:
    void check_is_not_declared(const std::string& name) const;
    ShowStage showing_stages(const Responder& respond);

    Host& host_;
    SchedulerDriver& driver_;
    const Rights& rights_;
    CircuitTable& circuits_;
    CircuitRegistry& registry_;
    KeyFinder& finder_;
};

}  // namespace millrace::coordinator
