#include "coordinator/workers/order_sender.hpp"

#include "common/os/process_setup.hpp"
#include "common/os/shared_copy.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::coordinator {

using namespace protocol;

void OrderSender::execute(const scheduler::SendOrder& command) {
    if (auto refusal = deliver(command.worker, command.order))
        driver_.feed(scheduler::WorkerReported{command.worker, std::move(*refusal)});
}

std::optional<Report> OrderSender::deliver(WorkerId worker, const Order& order) {
    if (const auto* open = std::get_if<OpenCopy>(&order)) return give_copy(worker, *open);
    if (const auto* build = std::get_if<BuildMatrices>(&order)) return give_preparation(worker, *build);

    if (const auto* load = std::get_if<LoadKey>(&order)) {
        give_key(worker, load->circuit);
        derivations_.on_key_given(
            worker, driver_.scheduler().worker_status(worker, std::chrono::steady_clock::now()).device, load->circuit);
    } else if (const auto* synthesise = std::get_if<Synthesise>(&order)) {
        give_matrices(worker, synthesise->circuit);
        Synthesise checked = *synthesise;
        if (const auto& checksums = jobs_.at(checked.task.job).input_checksums; !checksums.empty())
            checked.checksum = checksums.at(checked.task.partition);
        return give_input(worker, checked, checked.task);
    } else if (const auto* gather = std::get_if<Gather>(&order)) {
        return give_input(worker, order, gather->task, gather->followers);
    } else if (const auto* drop = std::get_if<DropCircuit>(&order)) {
        given_[worker].circuits.erase(drop->circuit);
    } else if (const auto* prove = std::get_if<Prove>(&order)) {
        give_segments(worker, prove->segments);
        for (const Upcoming& upcoming : prove->upcoming) give_segments(worker, upcoming.segments);
    } else if (const auto* lease = std::get_if<Lease>(&order)) {
        try {
            open_segments(*lease);
            give_segments(worker, lease->segments);
        } catch (const Error&) {
            return TaskFailed{lease->task, Failure::current("preparing an order")};
        }
    } else if (const auto* diagnose = std::get_if<Diagnose>(&order)) {
        const CircuitRecord& circuit = circuits_.at(diagnose->circuit);
        for (const CircuitFile* file : circuit.files.all()) {
            if (!file->rewritten()) continue;
            return TaskFailed{diagnose->task,
                              {Fault::job,
                               fmt::format("the proof of {} is invalid, and the cause cannot be found: {}",
                                           diagnose->witness_name, circuit.changed(*file).message),
                               Reason::this_host}};
        }
        give_circuit(worker, diagnose->circuit);
        return give_input(worker, order, diagnose->task);
    }
    hub_.send(worker, order);
    return std::nullopt;
}

void OrderSender::give_circuit(WorkerId worker, CircuitId id) {
    if (!given_[worker].circuits.insert(id).second) return;
    const CircuitFiles& files = circuits_.at(id).files;
    OpenCircuit order{.circuit = id,
                      .key_name = files.key.name(),
                      .source = files.source,
                      .shape = files.header.shape(),
                      .filecoin = files.filecoin_id(),
                      .checksums = {.key = files.key.stored().checksum}};
    if (files.r1cs) {
        order.r1cs_name = files.r1cs->name();
        order.checksums.r1cs = files.r1cs->stored().checksum;
    }
    if (files.source_file) order.checksums.source = files.source_file->stored().checksum;
    if (files.source_data) order.checksums.source_data = files.source_data->stored().checksum;
    std::vector<SharedDescriptor> descriptors;
    for (const CircuitFile* file : files.all()) descriptors.push_back(file->descriptor());
    hub_.send(worker, std::move(order), std::move(descriptors));
}

void OrderSender::give_key(WorkerId worker, CircuitId id) {
    if (!given_[worker].circuits.insert(id).second) return;
    const CircuitRecord& circuit = circuits_.at(id);
    std::vector descriptors{circuit.decoded_key ? circuit.decoded_key : circuit.files.key.descriptor()};
    if (circuit.densities) descriptors.push_back(circuit.densities);
    hub_.send(worker,
              OpenCircuit{.circuit = id,
                          .key_name = circuit.files.key.name(),
                          .shape = circuit.files.header.shape(),
                          .name = circuit.name},
              std::move(descriptors));
}

std::optional<Report> OrderSender::give_preparation(WorkerId worker, const BuildMatrices& order) {
    CircuitRecord& circuit = circuits_.at(order.circuit);
    std::vector<SharedDescriptor> descriptors;
    if (circuit.files.header.decoded_bytes > 0) {
        try {
            circuit.decoded_key = share(create_memory_file("millrace-key"));
        } catch (const Error&) {
            return CircuitRefused{order.circuit, Failure::current("preparing an order")};
        }
        descriptors.push_back(circuit.decoded_key);
    }
    give_circuit(worker, order.circuit);
    hub_.send(worker, order, std::move(descriptors));
    return std::nullopt;
}

void OrderSender::give_matrices(WorkerId worker, CircuitId id) {
    give_circuit(worker, id);
    const SharedDescriptor& matrices = circuits_.at(id).matrices;
    if (matrices && given_[worker].matrices.insert(id).second) hub_.send(worker, OpenMatrices{id}, {matrices});
}

std::optional<Report> OrderSender::give_copy(WorkerId worker, const OpenCopy& order) {
    try {
        if (!copies_.contains(order.copy)) copies_.emplace(order.copy, share(create_copy_file(order.copy.bytes)));
    } catch (const Error&) {
        hub_.send(worker, RefuseCopy{order.copy, Failure::current("preparing an order")});
        return CopyReleased{order.copy};
    }
    hub_.send(worker, order, {copies_.at(order.copy)});
    return std::nullopt;
}

std::vector<SharedDescriptor> OrderSender::open_segments(const Lease& lease) {
    std::vector<SharedDescriptor> descriptors;
    // Creating one takes no pages: the first process to write it allocates them, off this thread.
    std::map<SegmentId, SharedDescriptor> created;
    try {
        for (const SegmentId id : lease.segments) {
            if (segments_.contains(id)) continue;
            created.emplace(id, share(SharedMemory::create_segment(host_.settings.segment_bytes, lease.node,
                                                                   host_.settings.huge_pages)));
        }
    } catch (const Error& error) {
        // If it is segments that have taken the descriptors, waiting will not free any.
        const std::uint64_t segments = segments_.size() + created.size();
        if (error.fault() != Fault::shortage || segments < open_file_limit() / 2) throw;
        fail(Fault::system, "{}, with {} segments. Raise the cluster's limit (ulimit -Hn), or its segment_size",
             error.what(), segments);
    }
    segments_.merge(created);
    descriptors.reserve(lease.segments.size());
    for (const SegmentId id : lease.segments) descriptors.push_back(segments_.at(id));
    return descriptors;
}

void OrderSender::give_segments(WorkerId worker, const std::vector<SegmentId>& segments) {
    OpenSegments order;
    std::vector<SharedDescriptor> descriptors;
    for (const SegmentId id : segments) {
        if (!given_[worker].segments.insert(id).second) continue;
        order.segments.push_back(id);
        descriptors.push_back(segments_.at(id));
    }
    if (!descriptors.empty()) hub_.send(worker, std::move(order), std::move(descriptors));
}

std::optional<Report> OrderSender::give_input(WorkerId worker, const Order& order, const TaskId& task,
                                              std::span<const JobId> followers) {
    try {
        std::vector<SharedDescriptor> inputs{jobs_.at(task.job).open_input(task.partition, host_.state.get())};
        for (const JobId follower : followers) inputs.push_back(jobs_.at(follower).open_input(0, host_.state.get()));
        hub_.send(worker, order, std::move(inputs));
    } catch (const Error&) {
        return TaskFailed{task, Failure::current("preparing an order")};
    }
    return std::nullopt;
}

void OrderSender::execute(const scheduler::DestroySegments& command) {
    for (const SegmentId id : command.segments) segments_.erase(id);
    for (auto& [worker, given] : given_) {
        DropSegments order;
        for (const SegmentId id : command.segments) {
            if (given.segments.erase(id) > 0) order.segments.push_back(id);
        }
        if (!order.segments.empty()) hub_.send(worker, std::move(order));
    }
}

void OrderSender::drop_circuit(CircuitId circuit) {
    for (auto& [worker, given] : given_) {
        given.matrices.erase(circuit);
        if (given.circuits.erase(circuit) > 0) hub_.send(worker, DropCircuit{circuit});
    }
}

}  // namespace millrace::coordinator
