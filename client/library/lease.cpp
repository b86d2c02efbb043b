#include "client/leased_segments.hpp"
#include "client/library/arguments.hpp"
#include "client/library/committed_witness.hpp"
#include "client/library/job.hpp"
#include "client/library/partition_filler.hpp"
#include "common/circuit/witness_layout.hpp"
#include "common/formats/bellman/densities.hpp"

using namespace millrace;
using namespace millrace::library;
using namespace millrace::protocol;

static_assert(MILLRACE_BLOCK_SCALARS == block_elements && MILLRACE_SCALAR_BYTES == sizeof(Scalar));

/// The right to write one partition. Dropping it unmaps the segments and then closes the link, which fails the job
/// unless the partition was committed.
struct millrace_lease {
public:
    millrace_lease(std::shared_ptr<Job> job, Job::Grant grant, const PartitionShape& shape, const ScalarReader& reader)
        : job_(std::move(job)),
          grant_(std::move(grant)),
          segments_(grant_.link.take_files(), grant_.terms.node),
          filler_(segments_.writable(), grant_.terms.tag, shape, reader) {}

    PartitionFiller& filler() { return filler_; }
    [[nodiscard]] const Groth16Shape& shape() const { return std::get<Groth16Shape>(job_->circuit().shape); }
    [[nodiscard]] bool needs_densities() const { return grant_.terms.needs_densities; }

    void set_densities(const std::uint64_t* a_aux, const std::uint64_t* b_input, const std::uint64_t* b_aux) {
        if (!needs_densities()) return;
        const Groth16Shape& key = shape();
        const std::uint64_t inputs = key.publics + 1, aux = key.wires - inputs;
        const auto bitmap = [](const std::uint64_t* words, std::uint64_t bits, const char* name) {
            return std::span(bits != 0 ? required(words, name) : words, bitmap_words(bits));
        };
        Descriptor file = write_densities(inputs, aux, bitmap(a_aux, aux, "a_aux"), bitmap(b_input, inputs, "b_input"),
                                          bitmap(b_aux, aux, "b_aux"));
        const std::lock_guard lock(mutex_);
        densities_ = {share(std::move(file))};
    }

    void commit() {
        if (needs_densities() && densities_.empty()) {
            fail(Fault::input, "the cluster has no densities for this .params yet. Call millrace_write_densities");
        }
        const SegmentUsage usage = filler_.finish();
        segments_.close();
        try {
            grant_.link.call<Done>(Commit{usage.segments, usage.bytes}, densities_,
                                   job_->cluster().request_deadline().hooks());
        } catch (const Error&) {
            job_->explain_current_error();
        }
    }

private:
    std::shared_ptr<Job> job_;
    Job::Grant grant_;
    client::LeasedSegments segments_;
    PartitionFiller filler_;

    std::mutex mutex_;
    std::vector<SharedDescriptor> densities_;
};

namespace {

VectorId read_vector(int vector) { return static_cast<VectorId>(read_choice(vector, MILLRACE_VECTOR_C, "vector")); }

}  // namespace

millrace_status millrace_lease_partition(millrace_job* job, size_t partition, uint64_t rows,
                                         const millrace_lease_options* options, int64_t timeout_ms,
                                         millrace_lease** lease) {
    return guarded([&] {
        auto& handle = cleared(lease, "lease");
        const auto chosen = read_options(options);
        const CircuitShape& shape = required(job, "job")->job->circuit().shape;
        if (operation_of(shape) != Operation::prove)
            fail(Fault::input, "a job of polynomials has no partition to lease");
        const auto& circuit = std::get<Groth16Shape>(shape);
        if (rows == 0 || rows > circuit.domain_size) {
            fail(Fault::input, "the key takes from 1 to {} rows, not {}. Is it this circuit's?", circuit.domain_size,
                 rows);
        }
        const ScalarReader reader(circuit.curve, chosen.scalars);
        const auto form = static_cast<VectorForm>(read_choice(chosen.vectors, MILLRACE_VECTORS_PLAIN, "vectors"));
        Job::Grant grant = job->job->lease(partition, form, Deadline(timeout_ms));
        handle = new millrace_lease(job->job, std::move(grant), {WitnessLayout(circuit).size, rows, form}, reader);
    });
}

millrace_status millrace_write(millrace_lease* lease, int vector, uint64_t first, const void* values, uint64_t count) {
    return guarded([&] {
        if (count != 0) required(values, "values");
        required(lease, "lease")
            ->filler()
            .write(read_vector(vector), first, static_cast<const std::byte*>(values), count);
    });
}

millrace_status millrace_block(millrace_lease* lease, int vector, uint64_t block, void** values, size_t* count) {
    return guarded([&] {
        auto& start = cleared(values, "values");
        const std::span<Scalar> lent = required(lease, "lease")->filler().lend_block(read_vector(vector), block);
        start = lent.data();
        if (count != nullptr) *count = lent.size();
    });
}

int millrace_lease_needs_densities(const millrace_lease* lease) {
    return lease != nullptr && lease->needs_densities() ? 1 : 0;
}

millrace_status millrace_write_densities(millrace_lease* lease, const uint64_t* a_aux, const uint64_t* b_input,
                                         const uint64_t* b_aux) {
    return guarded([&] { required(lease, "lease")->set_densities(a_aux, b_input, b_aux); });
}

millrace_status millrace_write_committed_witness(millrace_lease* lease, const void* wires, uint64_t wire_count,
                                                 const uint64_t* apart, uint64_t apart_count, int hash,
                                                 const millrace_commitment* commitments) {
    return guarded([&] {
        const Groth16Shape& shape = required(lease, "lease")->shape();
        write_committed_witness(
            lease->filler(), shape, {static_cast<const std::byte*>(required(wires, "wires")), wire_count},
            {required(apart, "apart"), apart_count}, read_choice(hash, MILLRACE_HASH_SOLIDITY, "hash"),
            {required(commitments, "commitments"), shape.commitments});
    });
}

millrace_status millrace_commit(millrace_lease* lease) {
    const std::unique_ptr<millrace_lease> owned(lease);
    return guarded([&] { required(lease, "lease")->commit(); });
}

void millrace_lease_free(millrace_lease* lease) { delete lease; }
