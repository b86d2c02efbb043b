#pragma once

#include "coordinator/scheduler/events.hpp"

namespace millrace::scheduler {

/// Work is given up once this many workers have died or faulted while they held it.
inline constexpr unsigned max_losses = 5;
/// Or once it has given this many invalid proofs, and the CPU has confirmed none.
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

    /// Lower is better: another device, then another worker, then the same one.
    [[nodiscard]] unsigned aversion(const Place& place) const;
    /// Whether an attempt on this device could settle nothing: it gave the invalid proof, or there are two.
    [[nodiscard]] bool needs_cpu_instead_of(const std::string& device) const;
    /// Lets a device make the next attempt after all. False if two attempts have agreed, so that only the CPU can tell
    /// more.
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
