#include "gpu_worker/groth16/prover.hpp"

#include "common/verifier/verifier.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/groth16/assembly.hpp"

namespace millrace {
namespace {

template <class Curve>
class CurveProver final : public Prover {
public:
    CurveProver(Backend& backend, const ProvingKey<Curve>& key)
        : wires_(key.wires),
          publics_(key.publics),
          max_rows_(key.domain.size()),
          resident_(backend.load(key)),
          assembler_(key),
          verifying_key_(key.verifying_key) {}

    ProofOutcome prove(const PartitionView& partition, const Blinding& blinding,
                       const std::function<void()>& on_input_read) override {
        check_sizes(partition);
        ProofOutcome outcome;
        outcome.publics = read_publics(partition);
        auto computation = resident_->start(partition, Assembler<Curve>::needs(blinding));
        computation->await_input();
        on_input_read();
        const Sums<Curve> sums = computation->await_sums();
        outcome.started = sums.started;
        outcome.ended = std::chrono::steady_clock::now();
        computation.reset();

        PhaseClock clock;
        const Proof<Curve> proof = assembler_.assemble(sums, blinding);
        clock.end("assemble", Activity::Kind::host);
        outcome.valid = verifying_key_.verify(proof, outcome.publics);
        clock.end("verify", Activity::Kind::host);
        outcome.proof = ProofBytes::of(proof);
        outcome.phases = sums.phases;
        outcome.phases.insert(outcome.phases.end(), clock.phases().begin(), clock.phases().end());
        outcome.activities = sums.activities;
        outcome.activities.insert(outcome.activities.end(), clock.activities().begin(), clock.activities().end());
        return outcome;
    }

    [[nodiscard]] std::string plan() const override { return resident_->plan(); }

private:
    void check_sizes(const PartitionView& partition) const {
        const std::uint64_t wires = partition[VectorId::witness].size, rows = partition[VectorId::a].size;
        if (wires != wires_ || rows > max_rows_) {
            fail(Fault::input, "the partition has {} wires and {} rows, but the key has {} wires and at most {} rows",
                 wires, rows, wires_, max_rows_);
        }
    }

    [[nodiscard]] std::vector<Scalar> read_publics(const PartitionView& partition) const {
        std::vector<Scalar> values;
        for (auto block = partition[VectorId::witness].blocks.begin(); values.size() <= publics_; ++block) {
            values.resize(values.size() + block->count);
            unpack_block(partition, *block, Curve::Fr::modulus(), std::span(values).last(block->count));
        }
        return {values.begin() + 1, values.begin() + 1 + publics_};
    }

    std::uint64_t wires_, publics_, max_rows_;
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
