#pragma once

#include <gmock/gmock.h>

#include "common/base/units.hpp"
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

/// A scheduler with one synthesis process and one circuit, and shorthand for playing its workers.
class Rig : public ::testing::Test {
protected:
    static constexpr WorkerId synth = 1, gpu = 2, other_gpu = 3;
    static constexpr CircuitId circuit = 1;
    static constexpr CircuitNeeds needs{
        .matrices_bytes = mebibyte, .key_bytes = 4 * mebibyte, .working_bytes = mebibyte, .segments = 3};

    void feed(const Event& event) {
        for (Command& command : scheduler_->on(event, now_)) commands_.push_back(std::move(command));
    }
    void report(WorkerId worker, Report report) { feed(WorkerReported{worker, std::move(report)}); }

    void set_budget(std::uint64_t mebibytes) { scheduler_.emplace(Settings{mebibytes * mebibyte, mebibyte, true}); }

    void join(WorkerId worker, const std::string& device = "", std::uint32_t depth = 1, NodeId node = any_node) {
        feed(WorkerEnlisted{worker, device.empty() ? Role::synth : Role::gpu});
        report(worker, Ready{device, "a model", depth, node});
    }

    void join_and_load(WorkerId worker, const std::string& device, std::uint32_t depth = 1) {
        join(worker, device, depth);
        report(worker, KeyLoaded{order<LoadKey>(worker).circuit});
    }

    /// Leaves the circuit ready, with `gpu` on the device.
    void start(const std::string& device = "GPU-a", std::uint32_t depth = 1) {
        join(synth);
        feed(CircuitAdded{circuit, needs, "circuit.zkey", std::nullopt});
        report(synth, MatricesBuilt{order<BuildMatrices>(synth).circuit});
        join_and_load(gpu, device, depth);
        command<CircuitReady>();
    }

    void submit(JobId job, Priority priority = Priority::normal, std::size_t partitions = 1, UserId user = 0) {
        const PartitionInput input{"witness.wtns", {Blinding::Kind::random, Scalar{job}, Scalar{job + 1}}};
        feed(JobSubmitted{job, circuit, user, priority, std::vector(partitions, input)});
    }

    /// Takes the pending synthesis as far as its lease.
    Lease lease(WorkerId worker = synth) {
        report(worker, WantSegments{order<Synthesise>(worker).task});
        return order<Lease>(worker);
    }

    TaskId synthesise(std::uint64_t segments = 1) {
        const TaskId task = lease().task;
        report(synth, Filled{task, segments, 100});
        return task;
    }

    Prove prove(WorkerId worker, bool valid = true, std::uint8_t proof = 1) {
        auto given = order<Prove>(worker);
        report(worker, Proved{given.task, valid, {.bytes = {proof}}, {}});
        return given;
    }

    template <class Kind>
    std::optional<Kind> find_order(WorkerId worker) {
        for (auto at = commands_.begin(); at != commands_.end(); ++at) {
            const auto* send = std::get_if<SendOrder>(&*at);
            if (send == nullptr || send->worker != worker || !std::holds_alternative<Kind>(send->order)) continue;
            Kind found = std::get<Kind>(send->order);
            commands_.erase(at);
            return found;
        }
        return std::nullopt;
    }

    template <class Kind>
    std::optional<Kind> find_command() {
        for (auto at = commands_.begin(); at != commands_.end(); ++at) {
            if (!std::holds_alternative<Kind>(*at)) continue;
            Kind found = std::get<Kind>(*at);
            commands_.erase(at);
            return found;
        }
        return std::nullopt;
    }

    /// These take the oldest of the kind, and throw if there is none.
    template <class Kind>
    Kind order(WorkerId worker) {
        return find_order<Kind>(worker).value();
    }
    template <class Kind>
    Kind command() {
        return find_command<Kind>().value();
    }
    JobResult result() { return std::get<JobResult>(command<JobEnded>().outcome); }
    Failure failure() { return std::get<Failure>(command<JobEnded>().outcome); }

    [[nodiscard]] std::uint64_t leased() const { return scheduler_->load().leased_segments; }
    [[nodiscard]] DeviceStatus device(std::size_t index = 0) const { return scheduler_->devices(now_).at(index); }

    std::optional<Scheduler> scheduler_{Settings{gibibyte, mebibyte, true}};
    Instant now_;
    std::vector<Command> commands_;
};

}  // namespace millrace::scheduler
