#pragma once

#include "coordinator/scheduler/state.hpp"

namespace millrace::scheduler {

/// A device that streams a key's bases can sum several small witnesses in one pass over them. This says which.
struct JointPass {
    /// The later partitions whose witnesses go along with the one that starts.
    std::vector<Turn> companions;
    /// Whether that one should wait, since more are about to be filled and each saves a pass.
    bool should_wait = false;
};

/// For a filled partition that is about to start on that worker.
JointPass plan_joint_pass(const State& state, WorkerId id, const Turn& turn);

}  // namespace millrace::scheduler
