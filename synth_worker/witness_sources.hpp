#pragma once

#include <map>
#include <optional>

#include "common/os/child_process.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/launch.hpp"
#include "common/protocol/witness_messages.hpp"
#include "synth_worker/circuit.hpp"

namespace millrace::synth_worker {

/// A synthesis process's side of its witness process, which it starts on first need and again after it has died.
class WitnessSources {
public:
    explicit WitnessSources(const protocol::Launch& launch);

    /// Returns the memory that the circuit's source needs for one witness of an ordinary input. A source that does not
    /// fit the key is a `Fault::input`.
    std::uint64_t open(const Circuit& circuit);
    void close(protocol::CircuitId circuit);
    /// The memory that this input needs beyond an ordinary one.
    [[nodiscard]] std::uint64_t extra_bytes(const Circuit& circuit, const MappedFile& input) const;
    /// The .wtns, in memory. `log` gets what the source printed, also if it fails.
    MappedFile calculate(const Circuit& circuit, const MappedFile& input, std::string& log);

private:
    void start();
    void stop();
    protocol::WitnessAnswer ask(const protocol::WitnessRequest& request, std::vector<protocol::SharedDescriptor> files,
                                std::string& log);
    protocol::WitnessAnswer await_answer();

    protocol::Launch launch_;
    std::optional<ChildProcess> process_;
    std::optional<protocol::Channel> channel_;
    /// What `open` returned for each source that the process has open.
    std::map<protocol::CircuitId, std::uint64_t> opened_;
};

}  // namespace millrace::synth_worker
