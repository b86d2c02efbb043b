#include "gpu_worker/worker.hpp"

#include <cstdlib>
#include <map>

#include <mutex>
#include "common/base/log.hpp"
#include "common/parallel/parallel.hpp"
#include "common/protocol/owner.hpp"
#include "common/protocol/worker_link.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/backend_start.hpp"
#include "gpu_worker/circuit.hpp"
#include "gpu_worker/copy_requests.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/derivation/probe.hpp"
#include "gpu_worker/device_marks.hpp"
#include "gpu_worker/key_cache.hpp"
#include "gpu_worker/key_optimiser.hpp"
#include "gpu_worker/pinned_segment.hpp"
#include "gpu_worker/task_threads.hpp"
#include "gpu_worker/upcoming_sums.hpp"
#include "gpu_worker/watchdog.hpp"

namespace millrace::gpu_worker {
namespace {

using namespace protocol;
using Files = std::vector<Descriptor>;

/// Adds the worker's own phases before the back end's.
Proved report_of(const TaskId& task, ProofOutcome outcome, const PhaseClock& clock) {
    outcome.phases.insert(outcome.phases.begin(), clock.phases().begin(), clock.phases().end());
    Proved report{.task = task,
                  .valid = outcome.valid,
                  .proof = {outcome.proof.curve, std::move(outcome.proof.bytes), std::move(outcome.publics)}};
    for (PhaseTime& phase : outcome.phases) report.timings.push_back({std::move(phase.name), phase.ms});
    return report;
}

double kernel_ms(const ProofOutcome& outcome) {
    std::chrono::duration<double, std::milli> time{};
    for (const Activity& activity : outcome.activities) {
        if (activity.kind == Activity::Kind::kernel) time += activity.end - activity.begin;
    }
    return time.count();
}

/// The message loop never waits for the device: keys load on one thread, and each partition has one of its own.
class Worker {
public:
    Worker(const Launch& launch, WorkerLink& link, Backend& backend)
        : link_(link),
          backend_(backend),
          pin_segments_(launch.pin_segments),
          node_(launch.node),
          device_timeout_(on_gpu() ? launch.device_timeout_s : 0),
          watchdog_(device_timeout_,
                    [this](const std::string& message, std::optional<JobId> job) {
                        link_.send(DeviceFailed{backend_.device(), job, message});
                        link_.heartbeat().give_up();
                    }),
          copies_(link),
          keys_(on_gpu() ? KeyCache::WhenFull::evict : KeyCache::WhenFull::refuse,
                [this](CircuitId circuit) { link_.send(KeyEvicted{circuit}); }),
          optimiser_(link, backend, keys_,
                     {std::bind_front(&Worker::reload, this), std::bind_front(&Worker::prove_probe_of, this),
                      [this] { return !provers_.is_idle(); }, [this] { return !loader_.is_idle(); }}),
          loader_(1),
          unpinner_(1),
          provers_(backend.depth()) {
        if (launch.all_cpus.empty()) return;
        all_nodes_.emplace(
            launch.all_cpus.size(), [cpus = launch.all_cpus] { run_on(cpus); },
            [cpus = launch.cpus] { run_all_threads_on(cpus); });
    }

    [[noreturn]] void run() {
        try {
            link_.send(Ready{.device = backend_.device(),
                             .description = backend_.description(),
                             .depth = backend_.depth(),
                             .node = node_});
            while (auto delivery = link_.receive()) {
                const auto work = link_.heartbeat().work();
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

    /// What a `Prove` order names, held for its thread.
    struct Inputs {
        Segments segments;
        std::shared_future<std::any> earlier_sums;
        /// For each of the order's `upcoming`.
        std::vector<std::pair<Segments, std::shared_ptr<std::promise<std::any>>>> upcoming;
    };

    [[nodiscard]] Segments find_segments(const std::vector<SegmentId>& ids) const {
        Segments segments;
        for (const SegmentId id : ids) segments.push_back(segments_.at(id));
        return segments;
    }

    /// A segment is pinned when it is first read.
    static std::vector<std::span<const std::byte>> bytes_of(const Segments& segments) {
        std::vector<std::span<const std::byte>> bytes;
        for (const auto& segment : segments) bytes.push_back(segment->bytes());
        return bytes;
    }

    [[nodiscard]] SegmentTag tag_of(const TaskId& task, std::uint32_t written_attempt) const {
        SegmentTag tag = link_.tag_of(task);
        tag.attempt = written_attempt;
        return tag;
    }

    /// The description tells of segments that the driver would not pin, so it can change with any partition.
    void update_description() {
        const std::lock_guard lock(description_mutex_);
        if (const std::string now = backend_.description(); std::exchange(description_, now) != now)
            link_.send(Described{now});
    }

    [[nodiscard]] bool on_gpu() const { return backend_.device() != cpu_device; }

    /// The host may sleep while a GPU works, so where `watchdog_` judges the device, the heartbeat leaves it to that.
    void post(TaskThreads& threads, std::uint64_t bytes, std::function<void()> task) {
        threads.post([this, bytes, task = std::move(task)] {
            const auto scope =
                device_timeout_.count() > 0 ? link_.heartbeat().bounded_wait() : link_.heartbeat().work(bytes);
            task();
        });
    }

    void obey(const OpenCircuit& order, Files& files) {
        const FileStamp stamp = FileStamp::of(files.at(0));
        circuits_[order.circuit] = std::make_shared<const Circuit>(
            Circuit{order.circuit, std::move(files.at(0)), order.key_name, stamp,
                    files.size() > 1 ? std::move(files[1]) : Descriptor(), order.shape, order.name});
        optimiser_.open(circuits_[order.circuit]);
    }

    void obey(const OpenSegments& order, Files& files) {
        for (std::size_t index = 0; index < files.size(); ++index) {
            segments_[order.segments.at(index)] =
                std::make_shared<PinnedSegment>(backend_, std::move(files[index]), pin_segments_);
        }
    }

    // Freeing may wait for the device. On the loader's thread it also comes before any load that needs the room.
    void obey(const DropCircuit& order, Files&) {
        optimiser_.close(order.circuit);
        post(loader_, 0, [this, circuit = std::move(circuits_.at(order.circuit))] {
            const Watchdog::Watch watch(watchdog_, "freeing " + circuit->key_name,
                                        Watchdog::load_weight(circuit->stamp.size_bytes));
            keys_.drop(circuit->id);
        });
        circuits_.erase(order.circuit);
    }

    void obey(const DropSegments& order, Files&) {
        for (const SegmentId id : order.segments) {
            post(unpinner_, 0, [this, segment = std::move(segments_.at(id))]() mutable {
                const Watchdog::Watch watch(watchdog_, "unpinning a segment", 1);
                segment.reset();
            });
            segments_.erase(id);
        }
    }

    void obey(const LoadKey& order, Files&) {
        post(loader_, circuits_.at(order.circuit)->stamp.size_bytes,
             [this, id = order.circuit, circuit = circuits_.at(order.circuit)] {
                 Marks marks(link_, std::nullopt, device_details(backend_.device(), node_));
                 try {
                     const Watchdog::Watch watch(watchdog_, "making room for " + circuit->key_name, 1);
                     const JointLimits joint = keys_.take(id, [&] { return load(*circuit, marks); })->joint_limits();
                     link_.send(KeyLoaded{id, joint.partitions, joint.partition_bytes});
                 } catch (const std::exception&) {
                     const Failure failure = Failure::current("loading " + circuit->key_name);
                     report_failure(failure, std::nullopt, CircuitRefused{id, failure});
                 }
             });
    }

    void obey(const Prove& order, Files&) {
        Inputs inputs{find_segments(order.segments), upcoming_sums_.take(order.task), {}};
        for (const Upcoming& upcoming : order.upcoming)
            inputs.upcoming.emplace_back(find_segments(upcoming.segments), upcoming_sums_.expect(upcoming.task));
        const std::uint64_t bytes =
            circuits_.at(order.circuit)->stamp.size_bytes + order.segments.size() * link_.segment_bytes();

        post(provers_, bytes,
             [this, order, circuit = circuits_.at(order.circuit), inputs = std::move(inputs)]() mutable {
                 Marks marks(link_, order.task,
                             device_details(order.on_cpu ? std::string(cpu_device) : backend_.device(), node_));
                 marks.add("GPU_PICKUP");
                 try {
                     link_.send(prove(order, *circuit, std::exchange(inputs, {}), marks));
                 } catch (const std::exception&) {
                     const Failure failure = Failure::current("proving with " + circuit->key_name);
                     marks.add("GPU_FAILED");
                     report_failure(failure, order.task.job, TaskFailed{order.task, failure});
                 }
             });
    }

    void obey(const OpenCopy& order, Files& files) { copies_.grant(order, std::move(files.at(0))); }
    void obey(const RefuseCopy& order, Files&) { copies_.refuse(order); }

    void obey(const LendMemory& order, Files&) {
        post(loader_, order.bytes, [this, bytes = order.bytes] { optimiser_.lend_memory(bytes); });
    }

    void obey(const DeriveKey& order, Files& files) { optimiser_.obey(order, files); }
    void obey(const OpenDerivedKey& order, Files& files) { optimiser_.obey(order, files); }
    void obey(const HastenKey& order, Files&) { optimiser_.obey(order); }

    static void obey(const Exit& order, Files&) {
        std::_Exit(order.faulty ? exit_device_fault : exit_coordinator_gone);
    }

    template <class OtherOrder>
    static void obey(const OtherOrder&, Files&) {
        fail(Fault::system, "a GPU worker got an order for a synthesis process");
    }

    std::unique_ptr<LoadedKey> load(const Circuit& circuit, Marks& marks) {
        const KeyLoadMarks loading(marks, circuit.id, circuit.name);
        const Watchdog::Watch watch(watchdog_, "loading " + circuit.key_name,
                                    Watchdog::load_weight(circuit.stamp.size_bytes));
        const SharedCopySource copies = [&](std::uint32_t part, int node, std::uint64_t size_bytes,
                                            const FillCopy& fill) {
            // The time goes to the disk, or to another worker.
            const Watchdog::Pause pause(watchdog_);
            const auto waiting = link_.heartbeat().bounded_wait();
            return copies_.obtain({circuit.id, part, node, size_bytes}, fill);
        };
        auto key = optimiser_.load_derived(circuit, copies);
        if (!key) key = circuit.load_on(backend_, link_.is_private() ? Stay::brief : Stay::resident, copies);
        if (const std::string plan = key->plan(); !plan.empty()) log_info("{}: {}", circuit.key_name, plan);
        return key;
    }

    /// If this fails, the next partition loads the key as if it had been evicted.
    void reload(const std::shared_ptr<const Circuit>& circuit) {
        post(loader_, circuit->stamp.size_bytes, [this, circuit] {
            if (!optimiser_.is_in_wrong_form(circuit->id)) return;
            Marks marks(link_, std::nullopt, device_details(backend_.device(), node_));
            try {
                const Watchdog::Watch watch(watchdog_, "changing the form of " + circuit->key_name,
                                            Watchdog::load_weight(circuit->stamp.size_bytes));
                keys_.drop(circuit->id);
                keys_.take(circuit->id, [&] { return load(*circuit, marks); });
            } catch (const std::exception&) {
                report_failure(Failure::current("loading " + circuit->key_name), std::nullopt, KeyEvicted{circuit->id});
            }
        });
    }

    /// It takes a partition's thread, since the back end has room for only so many.
    ProofBytes prove_probe_of(const std::shared_ptr<const Circuit>& circuit, std::span<const std::byte> probe) {
        const auto task = std::make_shared<std::packaged_task<ProofBytes()>>([this, circuit, probe] {
            const Watchdog::Watch watch(watchdog_, "probing " + circuit->key_name,
                                        Watchdog::partition_weight(circuit->stamp.size_bytes));
            Marks marks(link_, std::nullopt, device_details(backend_.device(), node_));
            const auto key = keys_.take(circuit->id, [&] {
                // Loading it now would leave it loaded.
                if (!optimiser_.is_open(*circuit)) fail(Fault::job, "the circuit has been unloaded");
                return load(*circuit, marks);
            });
            if (key->is_derived()) fail(Fault::job, "the ordinary key is not loaded");
            if (key->joint_limits().partitions > 1)
                fail(Fault::job, "the device streams the key, and a derived one is larger");
            return prove_probe(*key, probe);
        });
        std::future<ProofBytes> proof = task->get_future();
        post(provers_, circuit->stamp.size_bytes + probe.size(), [task] { (*task)(); });
        return proof.get();
    }

    Proved prove(const Prove& order, const Circuit& circuit, const Inputs& inputs, Marks& marks) {
        // The earlier partition may have to load the key again, which it cannot do once this one holds it.
        if (inputs.earlier_sums.valid()) inputs.earlier_sums.wait();
        std::optional<Watchdog::Watch> watch(std::in_place, watchdog_, "proving with " + circuit.key_name,
                                             Watchdog::partition_weight(circuit.stamp.size_bytes), order.task.job);
        const auto bytes = bytes_of(inputs.segments);
        std::vector<UpcomingWork> upcoming;
        for (const auto& [segments, sums] : inputs.upcoming) {
            const Upcoming& named = order.upcoming[upcoming.size()];
            upcoming.push_back({bytes_of(segments), tag_of(named.task, named.written_attempt), sums});
        }
        update_description();

        if (order.on_cpu) watch.reset();

        PhaseClock clock;
        const auto load_again = [&] {
            auto loaded = load(circuit, marks);
            clock.end("key_reload");
            return loaded;
        };
        const auto cpu = order.on_cpu ? make_cpu_backend() : nullptr;
        const std::shared_ptr<LoadedKey> key =
            order.on_cpu ? circuit.load_on(*cpu, Stay::brief) : keys_.take(circuit.id, load_again);
        const bool is_settled = !key->is_building_tables();
        // A check on the host takes some seconds for each million scalars.
        const auto allow_for_check = [&](std::uint64_t scalars) {
            if (!watch) return;
            watch.emplace(watchdog_, "checking commitments with " + circuit.key_name,
                          Watchdog::partition_weight(circuit.stamp.size_bytes) + scalars / 2e6, order.task.job);
        };
        std::optional<WidePool::Use> spreading;
        if (order.on_all_nodes && all_nodes_) spreading.emplace(*all_nodes_);
        ProofOutcome outcome =
            key->run({bytes, tag_of(order.task, order.written_attempt), order.blinding, order.task.attempt > 0,
                      [&] { link_.send(Released{order.task}); }, allow_for_check, upcoming, inputs.earlier_sums});
        if (outcome.valid && outcome.is_proof && !order.on_cpu && !link_.is_private())
            optimiser_.record(circuit.id, {key->is_derived(), kernel_ms(outcome), outcome.wide_share, is_settled});
        mark_partition(marks, outcome);
        return report_of(order.task, std::move(outcome), clock);
    }

    void report_failure(const Failure& failure, std::optional<JobId> job, Report if_unharmed) {
        link_.send(owner_of(failure) == Owner::device ? DeviceFailed{backend_.device(), job, failure.message}
                                                      : std::move(if_unharmed));
    }

    WorkerLink& link_;
    Backend& backend_;
    bool pin_segments_;
    int node_;
    std::chrono::seconds device_timeout_;
    Watchdog watchdog_;
    CopyRequests copies_;
    KeyCache keys_;
    KeyOptimiser optimiser_;

    UpcomingSums upcoming_sums_;
    std::optional<WidePool> all_nodes_;
    std::mutex description_mutex_;
    std::string description_ = backend_.description();
    std::map<CircuitId, std::shared_ptr<const Circuit>> circuits_;
    std::map<SegmentId, std::shared_ptr<PinnedSegment>> segments_;
    /// Segments have a thread of their own, because a load may be waiting for their memory.
    TaskThreads loader_, unpinner_, provers_;
};

}  // namespace

void run_worker(const Launch& launch, const BackendFactory& make_backend) {
    limit_threads(launch.threads);
    WorkerLink link(launch.address, Role::gpu);
    const std::unique_ptr<Backend> backend = start_backend(launch, make_backend, link);
    log_info("ready on {}", backend->description());
    Worker(launch, link, *backend).run();
}

}  // namespace millrace::gpu_worker
