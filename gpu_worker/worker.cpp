#include "gpu_worker/worker.hpp"

#include <cstdlib>
#include <map>

#include "common/base/log.hpp"
#include "common/parallel/parallel.hpp"
#include "common/protocol/worker_link.hpp"
#include "common/segment/partition_reader.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/groth16/self_test.hpp"
#include "gpu_worker/key_loading.hpp"
#include "gpu_worker/pinned_segment.hpp"
#include "gpu_worker/task_threads.hpp"

namespace millrace::gpu_worker {
namespace {

using namespace protocol;
using Files = std::vector<Descriptor>;

struct Circuit {
    Descriptor key_file;
    std::string key_name;
    /// Set before `KeyLoaded` is sent, so before any partition can come.
    std::unique_ptr<Prover> prover;

    [[nodiscard]] MappedFile map_key() const { return {key_file.duplicate(), key_name}; }
};

/// The message loop never waits for the device: keys load on one thread, and each partition has one of its own.
class Worker {
public:
    Worker(WorkerLink& link, Backend& backend)
        : link_(link), backend_(backend), loader_(1), provers_(backend.depth()) {}

    [[noreturn]] void run() {
        try {
            link_.send(Ready{backend_.device(), backend_.description(), backend_.depth()});
            while (auto delivery = link_.receive()) {
                std::visit([&](const auto& order) { obey(order, delivery->descriptors); }, delivery->order);
            }
            std::_Exit(exit_coordinator_gone);
        } catch (const std::exception&) {
            log_line(LogLevel::error, Failure::current("taking orders").message);
            std::_Exit(exit_error);
        }
    }

private:
    using Segments = std::vector<std::shared_ptr<PinnedSegment>>;

    void obey(const OpenCircuit& order, Files& files) {
        circuits_[order.circuit] = std::make_shared<Circuit>(Circuit{std::move(files.at(0)), order.key_name, nullptr});
    }

    void obey(const OpenSegments& order, Files& files) {
        for (std::size_t index = 0; index < files.size(); ++index) {
            segments_[order.segments.at(index)] = std::make_shared<PinnedSegment>(backend_, std::move(files[index]));
        }
    }

    // Freeing may wait for the device. On the loader's thread it also comes before any load that needs the room.
    void obey(const DropCircuit& order, Files&) {
        loader_.post([circuit = std::move(circuits_.at(order.circuit))] {});
        circuits_.erase(order.circuit);
    }

    void obey(const DropSegments& order, Files&) {
        for (const SegmentId id : order.segments) {
            loader_.post([segment = std::move(segments_.at(id))] {});
            segments_.erase(id);
        }
    }

    void obey(const LoadKey& order, Files&) {
        loader_.post([this, id = order.circuit, circuit = circuits_.at(order.circuit)] {
            try {
                circuit->prover = load_prover(backend_, circuit->map_key());
                link_.send(KeyLoaded{id});
            } catch (const std::exception&) {
                const Failure failure = Failure::current("loading " + circuit->key_name);
                report_failure(failure, std::nullopt, CircuitRefused{id, failure});
            }
        });
    }

    void obey(const Prove& order, Files&) {
        Segments segments;
        for (const SegmentId id : order.segments) segments.push_back(segments_.at(id));
        provers_.post([this, order, circuit = circuits_.at(order.circuit), segments = std::move(segments)] {
            try {
                link_.send(prove(order, *circuit, segments));
            } catch (const std::exception&) {
                const Failure failure = Failure::current("proving with " + circuit->key_name);
                report_failure(failure, order.task.job, TaskFailed{order.task, failure});
            }
        });
    }

    void obey(const LendMemory& order, Files&) {
        loader_.post([this, bytes = order.bytes] { backend_.lend_memory(bytes); });
    }

    static void obey(const Exit&, Files&) { std::_Exit(exit_device_fault); }

    template <class OtherOrder>
    static void obey(const OtherOrder&, Files&) {
        fail(Fault::system, "a GPU worker got an order for a synthesis process");
    }

    Proved prove(const Prove& order, const Circuit& circuit, const Segments& segments) {
        std::vector<std::span<const std::byte>> bytes;
        for (const auto& segment : segments) bytes.push_back(segment->bytes());
        const PartitionView partition = read_partition(bytes, link_.tag_of(order.task));

        const auto cpu = order.on_cpu ? make_cpu_backend() : nullptr;
        const auto cpu_prover = order.on_cpu ? load_prover(*cpu, circuit.map_key()) : nullptr;
        Prover& prover = order.on_cpu ? *cpu_prover : *circuit.prover;
        ProofOutcome outcome = prover.prove(partition, order.blinding, [&] { link_.send(Released{order.task}); });

        Proved report{.task = order.task,
                      .valid = outcome.valid,
                      .proof = {outcome.proof.curve, std::move(outcome.proof.bytes), std::move(outcome.publics)}};
        for (PhaseTime& phase : outcome.phases) report.timings.push_back({std::move(phase.name), phase.ms});
        return report;
    }

    void report_failure(const Failure& failure, std::optional<JobId> job, Report if_unharmed) {
        link_.send(failure.fault == Fault::device ? DeviceFailed{backend_.device(), job, failure.message}
                                                  : std::move(if_unharmed));
    }

    WorkerLink& link_;
    Backend& backend_;
    std::map<CircuitId, std::shared_ptr<Circuit>> circuits_;
    std::map<SegmentId, std::shared_ptr<PinnedSegment>> segments_;
    TaskThreads loader_, provers_;
};

std::unique_ptr<Backend> tested(std::unique_ptr<Backend> backend, const Launch& launch) {
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        if (launch.curve.value_or(curve) == curve) self_test(*backend, curve);
    }
    return backend;
}

std::unique_ptr<Backend> start_backend(const Launch& launch, const BackendFactory& make_backend, WorkerLink& link) {
    try {
        return tested(make_backend(), launch);
    } catch (const Error& error) {
        if (launch.backend == "auto") {
            log_warning("proving on the CPU: {}", error.what());
            return tested(make_cpu_backend(), launch);
        }
        if (launch.device.empty()) throw;
        // The cluster counts on this device, so `status` must show what is wrong with it.
        link.send(DeviceFailed{launch.device, std::nullopt, error.what()});
        link.receive();
        std::_Exit(exit_device_fault);
    }
}

}  // namespace

void run_worker(const Launch& launch, const BackendFactory& make_backend) {
    if (launch.threads != 0) limit_threads(launch.threads);
    WorkerLink link(launch.address, Role::gpu);
    const std::unique_ptr<Backend> backend = start_backend(launch, make_backend, link);
    log_info("ready on {}", backend->description());
    Worker(link, *backend).run();
}

}  // namespace millrace::gpu_worker
