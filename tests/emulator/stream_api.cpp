#include "tests/emulator/machine.hpp"
#include "tests/emulator/omission.hpp"

using namespace millrace::emulator;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/, int priority) {
    return call({__func__}, [&](Machine& machine) {
        machine.streams.push_back(
            std::make_unique<CUstream_st>(CUstream_st{++machine.streams_created, current_device(), priority < 0}));
        *stream = machine.streams.back().get();
        return cudaSuccess;
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return release_call({__func__, stream->number}, [&](Machine& machine) {
        machine.drain(stream);
        std::erase_if(machine.streams, [&](const auto& each) { return each.get() == stream; });
        return cudaSuccess;
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (omits_wait(__func__)) return cudaSuccess;
    return waiting_call({__func__, stream->number}, [&](Machine& machine) { return machine.drain(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    if (omits_wait(__func__)) return cudaSuccess;
    return call({__func__}, [&](Machine& machine) { return machine.enqueue(stream, {.after = event->last}); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    return call({__func__}, [&](Machine& machine) {
        *event = new CUevent_st{current_device(), (flags & cudaEventDisableTiming) == 0};
        ++machine.events;
        return cudaSuccess;
    });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return release_call({__func__}, [&](Machine& machine) {
        delete event;
        --machine.events;
        return cudaSuccess;
    });
}

cudaError_t millrace::emulator::queue_record(Machine& machine, cudaEvent_t event, cudaStream_t stream) {
    if (event->device != stream->device) return cudaErrorInvalidResourceHandle;
    event->last = std::make_shared<Moment>(Moment{stream});
    return machine.enqueue(stream,
                           {.run = [moment = event->last] { moment->time = std::chrono::steady_clock::now(); }});
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return call({__func__}, [&](Machine& machine) { return queue_record(machine, event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    if (omits_wait(__func__)) return cudaSuccess;
    return waiting_call({__func__},
                        [&](Machine& machine) { return event->last ? machine.run_until(*event->last) : cudaSuccess; });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
    return call({__func__}, [&](Machine&) {
        if (!start->last || !end->last || !start->is_timed || !end->is_timed) return cudaErrorInvalidResourceHandle;
        if (!start->last->time || !end->last->time) return cudaErrorNotReady;
        *ms = std::chrono::duration<float, std::milli>(*end->last->time - *start->last->time).count();
        return cudaSuccess;
    });
}
