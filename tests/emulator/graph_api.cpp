// Graphs whose nodes form one chain.
#include <utility>
#include "tests/emulator/machine.hpp"

using namespace millrace::emulator;

struct CUgraphNode_st {
    std::function<cudaError_t(Machine&, cudaStream_t)> queue;
};

struct CUgraph_st {
    std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

cudaError_t add_node(Machine& machine, cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                     std::size_t count, CUgraphNode_st work) {
    const bool follows_last = graph->nodes.empty() ? count == 0 : count == 1 && *after == &graph->nodes.back();
    if (!follows_last) return machine.violate("a node that could run beside the one before it");
    *node = &graph->nodes.emplace_back(std::move(work));
    return cudaSuccess;
}

template <class Graph>
cudaError_t destroy_graph(const char* name, Graph* graph) {
    return release_call({name}, [&](Machine& machine) {
        delete graph;
        --machine.graphs;
        return cudaSuccess;
    });
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
    return call({__func__}, [&](Machine& machine) {
        *graph = new CUgraph_st;
        ++machine.graphs;
        return cudaSuccess;
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy_graph(__func__, graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy_graph(__func__, executable); }

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   std::size_t count, const cudaKernelNodeParams* kernel) {
    return call({__func__}, [&](Machine& machine) {
        const auto loaded = machine.loaded_kernels.find(kernel->func);
        if (loaded == machine.loaded_kernels.end() || !loaded->second)
            return machine.violate("a graph's kernel that was not loaded ahead");
        const auto queue = [own = *kernel, thread = loaded->second(kernel->kernelParams[0])](Machine& later,
                                                                                             cudaStream_t stream) {
            return queue_kernel(later, {own.gridDim, own.blockDim, own.sharedMemBytes, stream}, own.func, thread);
        };
        return add_node(machine, node, graph, after, count, {queue});
    });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     std::size_t count, void* to, const void* from, std::size_t bytes,
                                     cudaMemcpyKind kind) {
    const auto queue = [=](Machine& later, cudaStream_t stream) {
        return queue_copy(later, to, from, bytes, kind, stream);
    };
    return call({__func__}, [&](Machine& machine) { return add_node(machine, node, graph, after, count, {queue}); });
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                   std::size_t count, const cudaMemsetParams* fill) {
    const auto queue = [own = *fill](Machine& later, cudaStream_t stream) {
        return queue_fill(later, own.dst, 0, own.width * own.elementSize, stream);
    };
    return call({__func__}, [&](Machine& machine) {
        if (fill->width == 0 || reinterpret_cast<std::uintptr_t>(fill->dst) % fill->elementSize != 0)
            return cudaErrorInvalidValue;
        return fill->value != 0 || fill->height != 1 ? cudaErrorNotSupported
                                                     : add_node(machine, node, graph, after, count, {queue});
    });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                        std::size_t count, cudaEvent_t event) {
    const auto queue = [event](Machine& later, cudaStream_t stream) { return queue_record(later, event, stream); };
    return call({__func__}, [&](Machine& machine) { return add_node(machine, node, graph, after, count, {queue}); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
    return call({__func__}, [&](Machine& machine) {
        *executable = new CUgraphExec_st{*graph};
        ++machine.graphs;
        return cudaSuccess;
    });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return call({__func__}, [&](Machine& machine) {
        for (const CUgraphNode_st& node : executable->nodes) {
            if (const cudaError_t status = node.queue(machine, stream); status != cudaSuccess) return status;
        }
        if (stream->queue.empty()) return cudaSuccess;
        stream->depth += std::exchange(stream->queue.back().is_inside_graph, false) ? 1 : 0;
        return cudaSuccess;
    });
}
