#pragma once

#include "common/protocol/worker_link.hpp"
#include "gpu_worker/backend/loaded_key.hpp"

/// The TIMELINE lines of a GPU worker.
namespace millrace::gpu_worker {

/// The details that name this worker and its device.
std::string device_details(const std::string& device, int node);

/// GPU_START, GPU_END and each activity. A device tells its times only afterwards, so they are written late.
void mark_partition(protocol::Marks& marks, const ProofOutcome& outcome);

/// Marks its own life as the load of a key, whether or not that succeeds.
class KeyLoadMarks {
public:
    KeyLoadMarks(protocol::Marks& marks, protocol::CircuitId circuit, const std::string& name);
    KeyLoadMarks(const KeyLoadMarks&) = delete;
    KeyLoadMarks& operator=(const KeyLoadMarks&) = delete;
    ~KeyLoadMarks();

private:
    protocol::Marks& marks_;
    std::string details_;
};

}  // namespace millrace::gpu_worker
