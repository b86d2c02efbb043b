#pragma once

#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// Work is given up once this many workers have died or faulted while they held it.
inline constexpr unsigned max_losses = 5;
/// A partition is also given up after this many invalid proofs, if the CPU has confirmed none of them.
inline constexpr unsigned max_invalid_proofs = 5;

struct Place {
    WorkerId worker = 0;
    std::string device;
};

/// What has gone wrong with one partition so far, and what follows from it.
class AttemptHistory {
public:
    enum class Next : std::uint8_t {
        deliver,
        diagnose,     ///< Look for the cause in the .r1cs and the key; if there is none, prove again.
        prove_again,  ///< Two invalid proofs differ, or both are from GPUs. The CPU decides.
        unsatisfied,  ///< The CPU and another attempt agree: the inputs are at fault.
        no_agreement,
    };
    struct Verdict {
        Next next;
        /// Where a proof was made that differs from one that is valid or confirmed.
        std::vector<Place> at_fault;
    };

    /// False once the partition must be given up.
    [[nodiscard]] bool record_loss(const Place& place);
    /// Says which witness the next proof will be of. Only proofs of the same witness are compared.
    void record_witness(std::uint64_t checksum) { witness_ = checksum; }
    [[nodiscard]] bool witness_has_changed() const;
    Verdict record_proof(const Place& place, bool valid, const std::vector<std::uint8_t>& proof);

    /// Ranks a place for the retry, lowest first: another device, then another worker, then the same worker.
    [[nodiscard]] unsigned aversion(const Place& place) const;
    /// Whether a retry on this device would settle nothing: it made the invalid proof, or two proofs were invalid.
    [[nodiscard]] bool needs_cpu_instead_of(const std::string& device) const;
    /// Allows the next attempt on a device instead of the CPU. False if two attempts have agreed, since only the CPU
    /// can then tell more.
    [[nodiscard]] bool forgo_cpu();
    /// A partition that may be killing workers runs with no other beside it, so that it fails alone.
    [[nodiscard]] bool runs_alone() const { return losses_ >= 2; }

private:
    struct InvalidProof {
        Place place;
        std::vector<std::uint8_t> bytes;
        std::uint64_t witness = 0;
    };

    unsigned losses_ = 0;
    bool forgoes_cpu_ = false;
    std::uint64_t witness_ = 0;
    std::vector<Place> tried_;
    std::vector<InvalidProof> invalid_;
};

}  // namespace millrace::scheduler
