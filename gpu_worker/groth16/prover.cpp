#include "gpu_worker/groth16/prover.hpp"

#include "common/segment/batch.hpp"
#include "common/verifier/verifier.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/groth16/assembly.hpp"
#include "gpu_worker/groth16/commitment_sums.hpp"

namespace millrace {
namespace {

template <class Curve>
class CurveProver final : public Prover {
public:
    CurveProver(Backend& backend, const ProvingKey<Curve>& key)
        : wires_(key.wires),
          publics_(key.publics),
          max_rows_(key.domain.size()),
          is_derived_(key.basis == QuotientBasis::derivatives),
          // These come first, since a key takes what memory it finds.
          commitments_(key.commitments ? std::make_unique<CommitmentSums<Curve>>(backend, *key.commitments,
                                                                                 key.verifying_key.commitments)
                                       : nullptr),
          resident_(backend.load(key)),
          assembler_(key),
          verifying_key_(key.verifying_key) {}

    ProofOutcome prove(const PartitionView& partition, const Blinding& blinding,
                       const std::function<void()>& on_input_read) override {
        return prove_work(partition, {.blinding = blinding, .on_input_read = on_input_read});
    }

    ProofOutcome run(const Work& work) override {
        if (commitments_ && holds_batch(work.segments))
            return commitments_->commit(read_batch(work.segments, work.tag), work.on_input_read);
        PartitionView partition = read_partition(work.segments, work.tag);
        partition.is_typical = work.is_typical;
        return prove_work(partition, work);
    }

    [[nodiscard]] JointLimits joint_limits() const override { return resident_->joint_limits(); }
    [[nodiscard]] bool is_derived() const override { return is_derived_; }
    [[nodiscard]] bool is_building_tables() const override { return resident_->is_building_tables(); }
    [[nodiscard]] std::string plan() const override { return resident_->plan(); }

private:
    struct EarlierSums {
        WitnessSums<Curve> sums;
        B1Sum b1;
        /// The two forms of a key have different bases in L.
        bool is_derived;
    };

    [[nodiscard]] std::optional<WitnessSums<Curve>> await_earlier_sums(const Work& work, B1Sum b1) const {
        if (!work.earlier_sums.valid()) return std::nullopt;
        try {
            const auto* earlier = std::any_cast<EarlierSums>(&work.earlier_sums.get());
            if (earlier != nullptr && earlier->is_derived == is_derived_ &&
                (earlier->b1 == B1Sum::compute || b1 == B1Sum::skip))
                return earlier->sums;
        } catch (const std::future_error&) {
            // The earlier partition failed, or left this one out.
        }
        return std::nullopt;
    }

    ProofOutcome prove_work(const PartitionView& partition, const Work& work) {
        check_sizes(partition);
        ProofOutcome outcome;
        outcome.publics = unpack_values(partition, VectorId::witness, 1, 1 + publics_, Curve::Fr::modulus());
        const auto committed = commitments_ ? commitments_->read(partition) : CommitmentInput<Curve>{};
        outcome.wide_share =
            static_cast<double>(std::max(count_wide(partition[VectorId::a]), count_wide(partition[VectorId::b]))) /
            max_rows_;
        std::vector<PartitionView> others;
        std::vector<const UpcomingWork*> takers;
        for (const UpcomingWork& upcoming : work.upcoming) {
            try {
                PartitionView other = read_partition(upcoming.segments, upcoming.tag);
                check_sizes(other);
                others.push_back(std::move(other));
                takers.push_back(&upcoming);
            } catch (const Error&) {
                // Its own turn will tell, if it still has one.
            }
        }
        const B1Sum b1 = Assembler<Curve>::needs(work.blinding);
        const auto earlier = await_earlier_sums(work, b1);
        auto computation =
            earlier ? resident_->start_with(partition, b1, *earlier) : resident_->start_jointly(partition, b1, others);
        computation->await_input();
        work.on_input_read();
        auto taker = takers.begin();
        for (const WitnessSums<Curve>& sums : computation->await_other_sums())
            (*taker++)->sums->set_value(EarlierSums{sums, b1, is_derived_});
        const Sums<Curve> sums = computation->await_sums();
        outcome.started = sums.started;
        computation.reset();

        PhaseClock clock;
        ProofCommitments<Curve> commitments;
        if (commitments_) {
            commitments = commitments_->prove_knowledge(committed, outcome.publics);
            clock.end("knowledge", Activity::Kind::kernel);
        }
        outcome.ended = std::chrono::steady_clock::now();
        const Proof<Curve> proof = assembler_.assemble(sums, work.blinding);
        clock.end("assemble", Activity::Kind::host);
        outcome.valid = verifying_key_.verify(proof, outcome.publics, commitments, committed.hash);
        clock.end("verify", Activity::Kind::host);
        outcome.proof = ProofBytes::of(proof, commitments);
        outcome.phases = sums.phases;
        outcome.phases.insert(outcome.phases.end(), clock.phases().begin(), clock.phases().end());
        outcome.activities = sums.activities;
        outcome.activities.insert(outcome.activities.end(), clock.activities().begin(), clock.activities().end());
        return outcome;
    }

    void check_sizes(const PartitionView& partition) const {
        const std::uint64_t wires = partition[VectorId::witness].size, rows = partition[VectorId::a].size;
        if (wires != wires_ || rows > max_rows_) {
            fail(Fault::input, "the partition has {} wires and {} rows, but the key has {} wires and at most {} rows",
                 wires, rows, wires_, max_rows_);
        }
    }

    std::uint64_t wires_, publics_, max_rows_;
    bool is_derived_;
    std::unique_ptr<CommitmentSums<Curve>> commitments_;
    std::unique_ptr<ResidentKey<Curve>> resident_;
    Assembler<Curve> assembler_;
    PreparedVerifyingKey<Curve> verifying_key_;
};

}  // namespace

template <class Curve>
std::unique_ptr<Prover> make_prover(Backend& backend, const ProvingKey<Curve>& key) {
    return std::make_unique<CurveProver<Curve>>(backend, key);
}

template std::unique_ptr<Prover> make_prover(Backend&, const ProvingKey<Bn254>&);
template std::unique_ptr<Prover> make_prover(Backend&, const ProvingKey<Bls12381>&);

}  // namespace millrace
