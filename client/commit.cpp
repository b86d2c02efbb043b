// How a client that waits anyway, and holds the polynomials, gets their commitments.
#include "client/leased_segments.hpp"
#include "client/polynomials.hpp"
#include "common/segment/batch.hpp"

namespace millrace::client {

using namespace protocol;

namespace {

/// Up to this size, a job gains more from being merged with others than its copy in the store costs.
constexpr std::uint64_t max_submitted_scalars = 1 << 15;

}  // namespace

JobResult Client::commit(const std::string& setup, std::span<const Polynomial> polynomials, const KzgRequest& request,
                         const SubmitOptions& options, Storing storing) {
    const bool is_small = storing == Storing::if_small && size_of(polynomials).scalars <= max_submitted_scalars;
    for (unsigned attempts = 1;; ++attempts) {
        std::string job;
        try {
            if (is_small) {
                job = submit(setup, batch_inputs(polynomials, request), options);
            } else {
                const auto batches = job_batches(polynomials, request.parts);
                job = call<Accepted>(options.for_producer(setup, batches.size())).job;
                // Each is committed before the next is asked for, since the cluster may have room for only one.
                for (std::uint32_t index = 0; index < batches.size(); ++index)
                    produce_batch(job, index, batches[index], request);
            }
            return await_job(job);
        } catch (const Refusal& refusal) {
            if (refusal.reason() != Reason::restarted || attempts == max_sends) throw;
        } catch (...) {
            // Nobody else knows the job's id.
            if (!job.empty()) link_.send(Cancel{job});
            throw;
        }
    }
}

void Client::produce_batch(const std::string& job, std::uint32_t partition, std::span<const Polynomial> batch,
                           const KzgRequest& request) {
    const auto terms = call<Leased>(AskLease{.job = job, .partition = partition, .batch = size_of(batch)}, {},
                                    "waiting for room in the cluster");
    const SegmentUsage usage =
        write_batch(batch, request, LeasedSegments(link_.take_files(), terms.node).writable(), terms.tag);
    call<Done>(Commit{usage.segments, usage.bytes});
}

}  // namespace millrace::client
