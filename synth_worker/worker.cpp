#include "synth_worker/worker.hpp"

#include <unistd.h>

#include <map>

#include "common/os/checksum.hpp"
#include "common/parallel/parallel.hpp"
#include "common/protocol/owner.hpp"
#include "common/protocol/worker_link.hpp"
#include "common/segment/batch.hpp"
#include "synth_worker/circuit.hpp"
#include "synth_worker/filecoin_task.hpp"
#include "synth_worker/one_witness.hpp"
#include "synth_worker/segment.hpp"
#include "synth_worker/synthesis/diagnosis.hpp"
#include "synth_worker/synthesis/preparation.hpp"
#include "synth_worker/synthesis/synthesiser.hpp"
#include "synth_worker/synthesis_span.hpp"
#include "synth_worker/witness_process.hpp"
#include "synth_worker/witness_sources.hpp"

namespace millrace::synth_worker {
namespace {

using namespace protocol;
using Files = std::vector<Descriptor>;

class Worker {
public:
    explicit Worker(const Launch& launch) : link_(launch.address, Role::synth), node_(launch.node), sources_(launch) {}

    void run() {
        link_.send(Ready{.node = node_});
        while (auto delivery = link_.receive()) {
            if (std::holds_alternative<Exit>(delivery->order)) return;
            const auto work = link_.heartbeat().work();
            std::visit([&](const auto& order) { obey(order, delivery->descriptors); }, delivery->order);
        }
    }

private:
    struct PendingTask {
        Synthesise order;
        std::uint64_t witness_checksum = 0;
        std::optional<MappedFile> witness;
        /// A commitment task has these instead of a witness.
        std::vector<MappedFile> batches;
        /// Null until work on the task begins.
        std::unique_ptr<SynthesisSpan> span;
        bool is_calculated = false;
    };

    std::unique_ptr<SynthesisSpan> begin_span(const TaskId& task) {
        return std::make_unique<SynthesisSpan>(link_, task, fmt::format("worker={},node={}", ::getpid(), node_));
    }

    /// Another process computes, within a time limit.
    MappedFile calculate_witness(const Circuit& circuit, const MappedFile& input, std::string& log) {
        const auto waiting = link_.heartbeat().bounded_wait();
        return sources_.calculate(circuit, input, log);
    }

    std::uint64_t open_source(const Circuit& circuit) {
        const auto waiting = link_.heartbeat().bounded_wait();
        return sources_.open(circuit);
    }

    void obey(const OpenCircuit& order, Files& files) {
        circuits_.insert_or_assign(order.circuit, Circuit(order, std::move(files)));
    }

    void obey(const OpenMatrices& order, Files& files) {
        circuits_.at(order.circuit).set_matrices(std::move(files.at(0)));
    }

    void obey(const DropCircuit& order, Files&) {
        circuits_.erase(order.circuit);
        sources_.close(order.circuit);
    }

    void obey(const OpenSegments& order, Files& files) {
        for (std::size_t index = 0; index < files.size(); ++index) {
            segments_[order.segments.at(index)].file = std::move(files[index]);
        }
    }

    void obey(const DropSegments& order, Files&) {
        for (const SegmentId id : order.segments) segments_.erase(id);
    }

    void obey(const BuildMatrices& order, Files& files) {
        Circuit& circuit = circuits_.at(order.circuit);
        const auto work = link_.heartbeat().work(circuit.size_bytes());
        const auto progress = [&](const std::string& stage) {
            link_.send(Preparing{order.circuit, stage});
            link_.flush();
        };
        try {
            if (order.verify) {
                progress("checking " + circuit.key_name());
                circuit.verify();
            }
            if (std::holds_alternative<KzgShape>(circuit.names().shape))
                return link_.send(MatricesBuilt{order.circuit});
            if (order.checks_points) {
                progress("checking the points of " + circuit.key_name());
                check_key_points(circuit.map_key());
            }
            // The source comes first: one that does not fit is refused before a large key has been decoded.
            if (circuit.has_source()) progress("preparing the witness generator");
            MatricesBuilt report{order.circuit, circuit.has_source() ? open_source(circuit) : 0};
            std::vector<SharedDescriptor> built;
            if (const auto* native = circuit.native()) {
                progress("comparing the key with its circuit");
                built.push_back(share(native->densities_for(circuit.map_key())));
                report.source_bytes = native->working_bytes();
                report.segments = native->synthesiser().segments(link_.segment_bytes());
            }
            const auto r1cs = circuit.map_r1cs();
            for (Descriptor& file : prepare_key(circuit.map_key(), r1cs ? &*r1cs : nullptr,
                                                files.empty() ? nullptr : files.data(), progress)) {
                built.push_back(share(std::move(file)));
            }
            link_.send(report, std::move(built));
        } catch (const std::exception&) {
            link_.send(
                CircuitRefused{order.circuit, Failure::current("reading the matrices of " + circuit.key_name())});
        }
    }

    void obey(const Synthesise& order, Files& files) {
        PendingTask task{order};
        std::string log;
        Report answer = WantSegments{order.task};
        try {
            Circuit& circuit = circuits_.at(order.circuit);
            task.witness.emplace(std::move(files.at(0)), order.witness_name);
            if (order.checksum && checksum_of(*task.witness) != order.checksum)
                fail(Fault::system, "the cluster's copy of {} was damaged on disk. Submit the job again",
                     task.witness->name());
            if (circuit.takes_as_input(*task.witness)) {
                if (const std::uint64_t bytes = sources_.extra_bytes(circuit, *task.witness);
                    bytes > order.input_memory_bytes)
                    return link_.send(NeedsMemory{order.task, bytes});
                task.span = begin_span(order.task);
                task.witness = calculate_witness(circuit, *task.witness, log);
                task.is_calculated = true;
                // A module gives the same witness every time.
                if (circuit.names().source->kind == WitnessSource::Kind::program)
                    task.witness_checksum = checksum_of(*task.witness);
                task.span->pause();
            }
            pending_ = std::move(task);
        } catch (const std::exception&) {
            answer = TaskFailed{order.task, Failure::current("calculating the witness for " + order.witness_name)};
            if (task.span) task.span->end("outcome=failed");
        }
        if (!log.empty()) link_.send(Logged{order.task, std::move(log)});
        link_.send(std::move(answer));
    }

    void obey(const Gather& order, Files& files) {
        try {
            PendingTask task{{.task = order.task, .witness_name = "the polynomials"}};
            for (Descriptor& file : files) task.batches.emplace_back(std::move(file), "the job's polynomials");
            pending_ = std::move(task);
            link_.send(WantSegments{order.task});
        } catch (const std::exception&) {
            link_.send(TaskFailed{order.task, Failure::current("reading the polynomials")});
        }
    }

    void obey(const Abandon& order, Files&) {
        if (!pending_ || pending_->order.task != order.task) return;
        if (pending_->span) pending_->span->end("outcome=abandoned");
        pending_.reset();
    }

    void obey(const Lease& lease, Files&) {
        if (!pending_ || pending_->order.task != lease.task) fail(Fault::system, "a lease came for no task");
        PendingTask task = std::move(*pending_);
        pending_.reset();
        if (!task.span) task.span = begin_span(lease.task);
        task.span->resume();
        try {
            const WritableSegments segments{lease.segments.size(), [&](std::uint64_t index) {
                                                return segments_.at(lease.segments.at(index)).writable_bytes();
                                            }};
            const auto work = link_.heartbeat().work(lease.segments.size() * link_.segment_bytes());
            const SegmentUsage usage = write(task, segments, link_.tag_of(lease.task));
            task.span->end(fmt::format("bytes={}", usage.bytes));
            link_.send(Filled{lease.task, usage.segments, usage.bytes, task.witness_checksum, task.is_calculated});
        } catch (const std::exception&) {
            task.span->end("outcome=failed");
            link_.send(TaskFailed{lease.task, Failure::current("synthesising " + task.order.witness_name)});
        }
    }

    SegmentUsage write(const PendingTask& task, const WritableSegments& segments, const SegmentTag& tag) {
        if (!task.witness) return write_batch(task.batches, segments, tag);
        Circuit& circuit = circuits_.at(task.order.circuit);
        if (const auto* native = circuit.native()) {
            using Threads = filecoin::Synthesiser::Threads;
            return native->synthesise(*task.witness, task.order.urgent ? Threads::all : Threads::one, segments, tag);
        }
        return synthesiser_.synthesise(circuit.matrices(), *task.witness,
                                       task.order.packed ? VectorForm::packed : VectorForm::plain, segments, tag);
    }

    void obey(const Diagnose& order, Files& files) {
        Circuit& circuit = circuits_.at(order.circuit);
        bool is_calculated = false;
        try {
            const auto work = link_.heartbeat().work(circuit.size_bytes());
            circuit.verify();
            const MappedFile key = circuit.map_key();
            if (const auto r1cs = circuit.map_r1cs()) {
                MappedFile witness(std::move(files.at(0)), order.witness_name);
                std::string already_sent;
                if (circuit.takes_as_input(witness)) {
                    witness = calculate_witness(circuit, witness, already_sent);
                    is_calculated = true;
                }
                check_witness_satisfies(*r1cs, witness, key);
            }
            check_key_points(key);
            link_.send(NoCauseFound{order.task});
        } catch (const std::exception&) {
            Failure failure = Failure::current("finding why the proof is invalid");
            // The witness has been read before, so a malformed file is one of the circuit's.
            if (failure.fault == Fault::input) failure = on_this_host(failure);
            if (is_calculated && failure.fault == Fault::job && failure.reason == Reason::other)
                failure = as_unfit_source(failure, circuit.names().source->name);
            link_.send(TaskFailed{order.task, failure});
        }
    }

    template <class OtherOrder>
    static void obey(const OtherOrder&, Files&) {
        fail(Fault::system, "a synthesis process got an order for a GPU worker");
    }

    WorkerLink link_;
    int node_;
    WitnessSources sources_;
    std::map<CircuitId, Circuit> circuits_;
    std::map<SegmentId, Segment> segments_;
    /// The task that has asked for segments.
    std::optional<PendingTask> pending_;
    Synthesiser synthesiser_;
};

}  // namespace

int run_worker(const Launch& launch) {
    limit_threads(launch.threads);
    if (launch.witness_process) return run_witness_process(launch);
    if (!launch.module_name.empty()) return calculate_one_witness(launch);
    if (!launch.filecoin.empty()) return run_filecoin_task(launch);
    Worker(launch).run();
    return exit_coordinator_gone;
}

}  // namespace millrace::synth_worker
