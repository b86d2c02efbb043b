#include "client/rapidsnark/loaded_key.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "common/os/shared_memory.hpp"

namespace millrace::rapidsnark {

using namespace handles;

namespace {

/// Each restart of the cluster during a call uses up one attempt.
constexpr unsigned max_attempts = 8;

using SharedCluster = std::shared_ptr<millrace_cluster>;

/// The process's cluster, found or started anew if it is the one that was `lost`.
SharedCluster cluster_other_than(const SharedCluster& lost) {
    static std::mutex mutex;
    // Never destroyed: threads may be proving during exit, and a private cluster ends with the process anyway.
    static auto* const current = new SharedCluster;
    const std::lock_guard lock(mutex);
    if (*current == nullptr || *current == lost) {
        const millrace_connect_options options{.size = sizeof(options), .allow_private = 1};
        *current = make<millrace_cluster>(millrace_connect, &options);
    }
    return *current;
}

}  // namespace

/// A running cluster's circuits are its operator's to remove. A private cluster's go with their keys.
struct LoadedKey::Circuit {
    Circuit(SharedCluster host, const millrace_input& key) : cluster(std::move(host)) {
        if (millrace_cluster_is_private(cluster.get()) == 0) {
            handle = make<millrace_circuit>(millrace_find_circuit, cluster.get(), &key, MILLRACE_FOREVER);
            return;
        }
        static std::atomic<std::uint64_t> keys = 0;
        own_name = fmt::format("key-{}-{}", owner, ++keys);
        handle = make<millrace_circuit>(millrace_add_circuit, cluster.get(), own_name.c_str(), &key, nullptr,
                                        MILLRACE_FOREVER);
    }
    Circuit(const Circuit&) = delete;
    Circuit& operator=(const Circuit&) = delete;
    ~Circuit() {
        if (!own_name.empty() && ::getpid() == owner) millrace_remove_circuit(cluster.get(), own_name.c_str());
    }

    SharedCluster cluster;
    Owned<millrace_circuit> handle;
    std::string own_name;
    /// A forked child shares the circuit with its parent.
    pid_t owner = ::getpid();
};

LoadedKey::LoadedKey(Descriptor file, std::string name)
    : file_(std::move(file)),
      name_(std::move(name)),
      stamp_(FileStamp::of(file_)),
      info_(describe(circuit_other_than(nullptr)->handle.get())) {
    info_.name = name_.c_str();
}

bool LoadedKey::is(std::string_view bytes) const {
    if (bytes.size() != stamp_.size_bytes || !is_frozen(file_)) return false;
    void* const own = ::mmap(nullptr, bytes.size(), PROT_READ, MAP_PRIVATE | MAP_POPULATE, file_.get(), 0);
    if (own == MAP_FAILED) return false;
    const bool same = std::memcmp(own, bytes.data(), bytes.size()) == 0;
    ::munmap(own, bytes.size());
    return same;
}

std::shared_ptr<LoadedKey::Circuit> LoadedKey::circuit_other_than(const std::shared_ptr<Circuit>& stale) {
    const millrace_input key{.name = name_.c_str(), .kind = MILLRACE_INPUT_DESCRIPTOR, .descriptor = file_.get()};
    const std::lock_guard lock(mutex_);
    SharedCluster cluster;
    for (unsigned attempt = 1; circuit_ == stale; ++attempt) {
        cluster = cluster_other_than(cluster);
        try {
            circuit_ = std::make_shared<Circuit>(cluster, key);
        } catch (const CallError& error) {
            if (error.status != MILLRACE_RETRY || attempt == max_attempts) throw;
        }
    }
    return circuit_;
}

Owned<millrace_job> LoadedKey::prove(std::string_view witness) {
    const millrace_input input{
        .name = "the witness", .kind = MILLRACE_INPUT_BUFFER, .bytes = witness.data(), .size_bytes = witness.size()};
    // rapidsnark's callers do not expect their witness to reach a disk.
    const millrace_job_options options{.size = sizeof(options), .in_memory = 1};
    std::shared_ptr<Circuit> circuit;
    for (unsigned attempt = 1;; ++attempt) {
        circuit = circuit_other_than(circuit);
        Owned<millrace_job> job;
        try {
            job = make<millrace_job>(millrace_submit, circuit->handle.get(), &input, 1, &options);
            check(millrace_wait(job.get(), MILLRACE_FOREVER));
            return job;
        } catch (const CallError& error) {
            const bool circuit_was_refused = !job && error.status == MILLRACE_FAILED;
            if ((error.status != MILLRACE_RETRY && !circuit_was_refused) || attempt == max_attempts) throw;
        }
    }
}

}  // namespace millrace::rapidsnark
