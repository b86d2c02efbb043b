#include "synth_worker/worker.hpp"

#include <unistd.h>

#include <map>

#include "common/os/shared_memory.hpp"
#include "common/parallel/parallel.hpp"
#include "common/protocol/worker_link.hpp"
#include "synth_worker/segment.hpp"
#include "synth_worker/synthesis/diagnosis.hpp"
#include "synth_worker/synthesis/synthesizer.hpp"

namespace millrace::synth_worker {
namespace {

using namespace protocol;
using Files = std::vector<Descriptor>;

// Files are mapped by the task that first needs them, so that a failure has a job to go to.

struct Circuit {
    OpenCircuit names;
    Files files;
    Descriptor matrices_file;
    std::optional<Matrices> matrices;

    [[nodiscard]] MappedFile map_key() const { return {files.at(0).duplicate(), names.key_name}; }
};

class Worker {
public:
    explicit Worker(const Launch& launch) : link_(launch.address, Role::synth), node_(launch.node) {}

    void run() {
        link_.send(Ready{.node = node_});
        while (auto delivery = link_.receive()) {
            std::visit([&](const auto& order) { obey(order, delivery->descriptors); }, delivery->order);
        }
    }

private:
    struct PendingTask {
        Synthesise order;
        Descriptor witness;
    };

    void obey(const OpenCircuit& order, Files& files) {
        circuits_[order.circuit] = {.names = order, .files = std::move(files)};
    }

    void obey(const OpenMatrices& order, Files& files) {
        circuits_.at(order.circuit).matrices_file = std::move(files.at(0));
    }

    void obey(const DropCircuit& order, Files&) { circuits_.erase(order.circuit); }

    void obey(const OpenSegments& order, Files& files) {
        for (std::size_t index = 0; index < files.size(); ++index) {
            segments_[order.segments.at(index)].file = std::move(files[index]);
        }
    }

    void obey(const DropSegments& order, Files&) {
        for (const SegmentId id : order.segments) segments_.erase(id);
    }

    void obey(const BuildMatrices& order, Files&) {
        const Circuit& circuit = circuits_.at(order.circuit);
        try {
            link_.send(MatricesBuilt{order.circuit}, share(build_matrices(circuit.map_key())));
        } catch (const std::exception&) {
            link_.send(
                CircuitRefused{order.circuit, Failure::current("reading the matrices of " + circuit.names.key_name)});
        }
    }

    void obey(const Synthesise& order, Files& files) {
        pending_ = {order, std::move(files.at(0))};
        link_.send(WantSegments{order.task});
    }

    void obey(const Abandon& order, Files&) {
        if (pending_ && pending_->order.task == order.task) pending_.reset();
    }

    void obey(const Lease& lease, Files&) {
        if (!pending_ || pending_->order.task != lease.task) fail(Fault::system, "a lease came for no task");
        PendingTask task = std::move(*pending_);
        pending_.reset();
        Marks marks(link_, lease.task, fmt::format("worker={},node={}", ::getpid(), node_));
        const auto started = timeline::Clock::now();
        marks.add("SYNTH_START", {}, started);
        const auto mark_end = [&](std::string_view details) {
            const auto ended = timeline::Clock::now();
            marks.add("SYNTH_END",
                      fmt::format("synth_ms={},{}", timeline::mark_ms(ended) - timeline::mark_ms(started), details),
                      ended);
        };
        try {
            Circuit& circuit = circuits_.at(task.order.circuit);
            if (!circuit.matrices) circuit.matrices.emplace(circuit.matrices_file.duplicate());
            const MappedFile witness(std::move(task.witness), task.order.witness_name);
            const WritableSegments segments{lease.segments.size(), [&](std::uint64_t index) {
                                                return segments_.at(lease.segments.at(index)).writable_bytes();
                                            }};
            const SegmentUsage usage = synthesizer_.synthesize(
                *circuit.matrices, witness, task.order.packed ? VectorForm::packed : VectorForm::plain, segments,
                link_.tag_of(lease.task));
            mark_end(fmt::format("bytes={}", usage.bytes));
            link_.send(Filled{lease.task, usage.segments, usage.bytes});
        } catch (const std::exception&) {
            mark_end("outcome=failed");
            link_.send(TaskFailed{lease.task, Failure::current("synthesising " + task.order.witness_name)});
        }
    }

    void obey(const Diagnose& order, Files& files) {
        const Circuit& circuit = circuits_.at(order.circuit);
        try {
            const MappedFile key = circuit.map_key();
            if (circuit.names.r1cs_name) {
                check_witness_satisfies(MappedFile(circuit.files.at(1).duplicate(), *circuit.names.r1cs_name),
                                        MappedFile(std::move(files.at(0)), order.witness_name), key);
            }
            check_key_points(key);
            link_.send(NoCauseFound{order.task});
        } catch (const std::exception&) {
            link_.send(TaskFailed{order.task, Failure::current("finding why the proof is invalid")});
        }
    }

    template <class OtherOrder>
    static void obey(const OtherOrder&, Files&) {
        fail(Fault::system, "a synthesis process got an order for a GPU worker");
    }

    WorkerLink link_;
    int node_;
    std::map<CircuitId, Circuit> circuits_;
    std::map<SegmentId, Segment> segments_;
    /// The task that has asked for segments.
    std::optional<PendingTask> pending_;
    Synthesizer synthesizer_;
};

}  // namespace

int run_worker(const Launch& launch) {
    if (launch.threads != 0) limit_threads(launch.threads);
    Worker(launch).run();
    return exit_coordinator_gone;
}

}  // namespace millrace::synth_worker
