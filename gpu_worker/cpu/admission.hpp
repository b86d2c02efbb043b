#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/repeated_scalars.hpp"
#include "gpu_worker/cpu/sorted_digits.hpp"

namespace millrace {

/// The memory that one partition works in. It serves every key, and grows to fit the largest.
struct Workspace {
    HostBuffer<Scalar> first_vector, second_vector;
    HostBuffer<SignedScalar> scalars;
    HostBuffer<std::uint8_t> bit_lengths;
    MsmMemory a_sum, b1_sum, b2_sum, c_sum;
    RepeatMemory repeats;
};

/// Lets partitions onto the cores in order of arrival: a large one alone, small ones side by side.
class Admission {
public:
    /// Some cores and a workspace. Dropping it gives them back.
    class Turn {
    public:
        /// Waits until `cores` are free, or all that there are.
        Turn(Admission& admission, std::uint64_t cores);
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn();

        /// A turn that has every core also gets those of a `WidePool` that its thread uses.
        [[nodiscard]] unsigned cores() const {
            return cores_ < admission_.cores_ ? cores_ : std::max(cores_, thread_count());
        }
        [[nodiscard]] Workspace& workspace() const { return admission_.workspaces_[workspace_]; }

    private:
        Admission& admission_;
        unsigned cores_;
        std::size_t workspace_;
    };

    explicit Admission(unsigned cores);

private:
    const unsigned cores_;
    std::mutex mutex_;
    std::condition_variable changed_;
    unsigned free_cores_;
    std::uint64_t arrived_ = 0, admitted_ = 0;
    /// A turn takes the first free one, so only the first ever grows to fit a partition that runs alone.
    std::vector<Workspace> workspaces_;
    std::vector<bool> in_use_;
};

}  // namespace millrace
