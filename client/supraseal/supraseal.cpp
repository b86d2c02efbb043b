#include <fcntl.h>
#include <millrace/supraseal.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <thread>
#include <vector>

#include "client/handles.hpp"
#include "common/base/printable.hpp"
#include "common/os/descriptor.hpp"

using namespace millrace;
using namespace millrace::handles;

static_assert(sizeof(supraseal_assignment) == 17 * 8 && sizeof(supraseal_proof) == 384);

namespace {

/// A .params, and the circuit that the cluster has for it.
class Srs {
public:
    explicit Srs(const char* path)
        : name_(path),
          file_(open_params(name_)),
          cluster_(make<millrace_cluster>(millrace_connect, nullptr)),
          circuit_(find()) {
        const millrace_circuit_info info = describe(circuit_.get());
        require(info.key_format == MILLRACE_KEY_PARAMS, printable(name_) + " is not a bellperson .params");
        inputs_ = info.publics + 1;
        aux_ = info.wires - inputs_;
    }

    void check_fits(const supraseal_assignment& partition) const {
        if (partition.input_count != inputs_ || partition.aux_count != aux_) {
            throw CallError(MILLRACE_INVALID,
                            fmt::format("the circuit has {} inputs and {} aux variables, but {} is for {} and {}",
                                        partition.input_count, partition.aux_count, printable(name_), inputs_, aux_));
        }
        require(partition.a_aux.bits >= aux_ && partition.b_input.bits >= inputs_ && partition.b_aux.bits >= aux_,
                "a density is shorter than its vector");
    }

    /// Looks the key up again only if its circuit is refused, since that may take a pass over the file.
    Owned<millrace_job> produce(std::size_t partitions, const millrace_job_options& options) {
        std::unique_lock lock(mutex_);
        try {
            return make<millrace_job>(millrace_produce, circuit_.get(), partitions, &options);
        } catch (const CallError& error) {
            if (error.status != MILLRACE_RETRY && error.status != MILLRACE_FAILED) throw;
        }
        circuit_ = find();
        return make<millrace_job>(millrace_produce, circuit_.get(), partitions, &options);
    }

    std::atomic<std::size_t> holders = 1;

private:
    static Descriptor open_params(const std::string& path) {
        Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
        if (!file) fail_with_errno(Fault::input, "read", printable(path));
        return file;
    }

    Owned<millrace_circuit> find() {
        const millrace_input key{.name = name_.c_str(), .kind = MILLRACE_INPUT_DESCRIPTOR, .descriptor = file_.get()};
        return make<millrace_circuit>(millrace_find_circuit, cluster_.get(), &key, MILLRACE_FOREVER);
    }

    std::string name_;
    Descriptor file_;
    Owned<millrace_cluster> cluster_;
    std::mutex mutex_;
    Owned<millrace_circuit> circuit_;
    std::uint64_t inputs_ = 0, aux_ = 0;
};

Srs* key_of(const supraseal_srs* srs) { return srs != nullptr ? static_cast<Srs*>(srs->handle) : nullptr; }

void send_partition(millrace_job* job, std::size_t index, const supraseal_assignment& partition) {
    const millrace_lease_options options{sizeof(options), MILLRACE_VECTORS_PACKED, MILLRACE_SCALARS_MONTGOMERY};
    auto lease = make<millrace_lease>(millrace_lease_partition, job, index, partition.rows, &options, MILLRACE_FOREVER);
    check(millrace_write(lease.get(), MILLRACE_VECTOR_WITNESS, 0, partition.inputs, partition.input_count));
    check(millrace_write(lease.get(), MILLRACE_VECTOR_WITNESS, partition.input_count, partition.aux,
                         partition.aux_count));
    check(millrace_write(lease.get(), MILLRACE_VECTOR_A, 0, partition.a, partition.rows));
    check(millrace_write(lease.get(), MILLRACE_VECTOR_B, 0, partition.b, partition.rows));
    check(millrace_write_densities(lease.get(), partition.a_aux.words, partition.b_input.words, partition.b_aux.words));
    check(millrace_commit(lease.release()));
}

/// Each partition is committed before the next is leased, so room for one is enough.
Owned<millrace_job> send_job(const supraseal_assignment* assignments, std::size_t count, const supraseal_scalar* r,
                             const supraseal_scalar* s, const supraseal_srs* srs) {
    require(key_of(srs) != nullptr, "the SRS is empty");
    require(assignments != nullptr && r != nullptr && s != nullptr, "the assignments, r or s are null");
    std::vector<millrace_blinding> blindings(count);
    for (std::size_t index = 0; index < count; ++index) {
        key_of(srs)->check_fits(assignments[index]);
        std::memcpy(blindings[index].r, r + index, sizeof(*r));
        std::memcpy(blindings[index].s, s + index, sizeof(*s));
    }
    auto job = key_of(srs)->produce(count, {.size = sizeof(millrace_job_options),
                                            .blindings = blindings.data(),
                                            .blinding_scalars = MILLRACE_SCALARS_MONTGOMERY});
    for (std::size_t index = 0; index < count; ++index) send_partition(job.get(), index, assignments[index]);
    return job;
}

void take_proofs(millrace_job* job, supraseal_proof* proofs) {
    require(proofs != nullptr, "the proofs are null");
    const std::string_view raw = result(job, MILLRACE_RESULT_RAW);
    std::memcpy(proofs, raw.data(), raw.size());
}

/// The callers panic at an error and lose minutes of synthesis, so a restart of the cluster is waited out: 31 s in all.
template <class Attempt>
void outlasting_restarts(const Attempt& attempt) {
    using namespace std::chrono_literals;
    for (auto pause = 0s;; pause = std::max(2 * pause, 1s)) {
        try {
            return attempt();
        } catch (const CallError& error) {
            if (error.status != MILLRACE_RETRY || pause > 16s) throw;
        }
        std::this_thread::sleep_for(pause);
    }
}

template <class Body>
supraseal_error by_value(const Body& body) noexcept {
    try {
        body();
        return {MILLRACE_OK, nullptr};
    } catch (const CallError& error) {
        return {error.status, ::strdup(error.what())};
    } catch (const Error& error) {
        return {error.fault() == Fault::input ? MILLRACE_INVALID : MILLRACE_SYSTEM, ::strdup(error.what())};
    } catch (const std::exception&) {
        return {MILLRACE_NO_MEMORY, ::strdup("out of memory")};
    }
}

}  // namespace

supraseal_error create_SRS(supraseal_srs* srs, const char* path, bool /*cache*/) {
    return by_value([&] {
        require(srs != nullptr && path != nullptr, "the SRS or its path is null");
        srs->handle = new Srs(path);
    });
}

supraseal_srs clone_SRS(const supraseal_srs* srs) {
    if (key_of(srs) != nullptr) ++key_of(srs)->holders;
    return {key_of(srs)};
}

void drop_SRS(supraseal_srs* srs) {
    Srs* key = key_of(srs);
    if (key == nullptr) return;
    srs->handle = nullptr;
    if (--key->holders == 0) delete key;
}

void evict_SRS(const supraseal_srs* /*srs*/) {}

supraseal_error generate_groth16_proofs_c(const supraseal_assignment* assignments, size_t count,
                                          const supraseal_scalar* r, const supraseal_scalar* s, supraseal_proof* proofs,
                                          const supraseal_srs* srs) {
    return by_value([&] {
        if (count != 0)
            outlasting_restarts([&] { take_proofs(send_job(assignments, count, r, s, srs).get(), proofs); });
    });
}

supraseal_error generate_groth16_proofs_start_c(const supraseal_assignment* assignments, size_t count,
                                                const supraseal_scalar* r, const supraseal_scalar* s,
                                                const supraseal_srs* srs, void* /*gpu_mutex*/, int /*gpu_index*/,
                                                void** pending) {
    return by_value([&] {
        require(pending != nullptr, "the place for the pending proof is null");
        *pending = nullptr;
        outlasting_restarts([&] { *pending = send_job(assignments, count, r, s, srs).release(); });
    });
}

supraseal_error finalize_groth16_proof_c(void* pending, supraseal_proof* proofs) {
    const Owned<millrace_job> job(static_cast<millrace_job*>(pending));
    return by_value([&] { take_proofs(job.get(), proofs); });
}

void destroy_pending_proof(void* pending) {
    if (const Owned<millrace_job> job{static_cast<millrace_job*>(pending)}) millrace_cancel(job.get());
}

void* create_gpu_mutex() { return new (std::nothrow) std::mutex; }

void destroy_gpu_mutex(void* gpu_mutex) { delete static_cast<std::mutex*>(gpu_mutex); }
