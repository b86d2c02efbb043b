#include "tests/emulator/grid.hpp"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <numeric>
#include <vector>

#include "tests/emulator/fiber.hpp"
#include "tests/emulator/omission.hpp"

namespace millrace::cuda {

alignas(16) unsigned char shared_bytes[emulator::max_shared_bytes + 64];

}  // namespace millrace::cuda

namespace millrace::emulator {
namespace {

struct Warp {
    Exchange kind = Exchange::shuffle;
    unsigned arrived = 0;
    std::uint64_t exchanges = 0;
    std::array<std::uint64_t, 32> values{}, results{};
    std::array<unsigned, 32> sources{};

    void finish_exchange() {
        std::uint64_t votes = 0;
        for (unsigned lane = 0; kind == Exchange::ballot && lane < 32; ++lane) votes |= values[lane] << lane;
        for (unsigned lane = 0; lane < 32; ++lane) {
            results[lane] = kind == Exchange::shuffle ? values[sources[lane]] : votes;
            for (unsigned other = 0; kind == Exchange::match && other < 32; ++other) {
                results[lane] |= std::uint64_t{values[other] == values[lane]} << other;
            }
        }
        arrived = 0;
    }
};

/// The thread block that is running.
struct ThreadBlock {
    const std::function<void()>* body = nullptr;
    std::deque<Fiber> fibers;
    std::array<Warp, 32> warps;
    std::vector<unsigned> runnable, at_barrier;
    unsigned finished = 0;
    std::uint64_t most_exchanges = 0;
    const char* broken_rule = nullptr;
} block;

void run_threads() {
    for (;;) {
        (*block.body)();
        ++block.finished;
        Fiber::suspend();
    }
}

void run_block(Noise& noise) {
    block.runnable.resize(blockDim.x);
    std::iota(block.runnable.begin(), block.runnable.end(), 0);
    block.finished = 0;
    for (Warp& warp : block.warps) warp.exchanges = 0;
    // Half of the blocks favour the threads that woke last, which lets one warp run far ahead of the others.
    const std::size_t choices = noise.below(2) == 0 ? 32 : blockDim.x;
    for (std::size_t i = blockDim.x; i > 1; --i) std::swap(block.runnable[i - 1], block.runnable[noise.below(i)]);

    while (!block.runnable.empty() && block.broken_rule == nullptr) {
        const std::size_t count = block.runnable.size();
        std::swap(block.runnable[count - 1 - noise.below(std::min(count, choices))], block.runnable.back());
        threadIdx.x = block.runnable.back();
        block.runnable.pop_back();
        block.fibers[threadIdx.x].resume();
    }
    if (block.broken_rule == nullptr && block.finished < blockDim.x) {
        block.broken_rule = "threads wait at a barrier or an exchange that others never reach";
    }
}

/// Shared memory starts as noise. What lies past its end must not change, and under AddressSanitizer not be read.
void run_block_with_shared_memory(std::size_t bytes, Noise& noise) {
    std::array<unsigned char, 64> fence;
    noise.fill(cuda::shared_bytes, bytes + fence.size());
    std::memcpy(fence.data(), cuda::shared_bytes + bytes, fence.size());
    ASAN_POISON_MEMORY_REGION(cuda::shared_bytes + bytes, sizeof(cuda::shared_bytes) - bytes);
    run_block(noise);
    ASAN_UNPOISON_MEMORY_REGION(cuda::shared_bytes, sizeof(cuda::shared_bytes));
    if (std::memcmp(fence.data(), cuda::shared_bytes + bytes, fence.size()) != 0) {
        block.broken_rule = "a thread wrote past the end of shared memory";
    }
}

}  // namespace

void Noise::fill(void* memory, std::size_t bytes) {
    for (std::size_t i = 0; i < bytes; i += sizeof(state_)) {
        const std::uint64_t word = next();
        std::memcpy(static_cast<char*>(memory) + i, &word, std::min(sizeof(word), bytes - i));
    }
}

std::optional<std::string> run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread,
                                    Noise& noise) {
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    threadIdx = {0, 0, 0};
    block.body = &thread;
    block.most_exchanges = 0;
    while (block.fibers.size() < blockDim.x) block.fibers.emplace_back(run_threads);
    global_atomics = streamed_bytes = 0;

    std::vector<std::uint32_t> order(std::size_t{gridDim.x} * gridDim.y);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t left = order.size(); left > 0; --left) {
        std::swap(order[noise.below(left)], order[left - 1]);
        blockIdx = {order[left - 1] % gridDim.x, order[left - 1] / gridDim.x, 0};
        run_block_with_shared_memory(config.dynamicSmemBytes, noise);
        if (block.broken_rule != nullptr) {
            const std::string rule = block.broken_rule;
            block = ThreadBlock{};
            return rule;
        }
    }
    return std::nullopt;
}

bool is_shared(const void* memory) {
    return memory >= std::begin(cuda::shared_bytes) && memory < std::end(cuda::shared_bytes);
}

std::uint64_t most_exchanges() { return block.most_exchanges; }

std::uint64_t exchange(Exchange kind, unsigned mask, std::uint64_t value, unsigned source_lane) {
    const unsigned thread = threadIdx.x;
    const unsigned lane = thread % 32;
    Warp& warp = block.warps[thread / 32];
    if (mask != ~0U) block.broken_rule = "an exchange names only part of a warp";
    if (warp.arrived > 0 && warp.kind != kind) block.broken_rule = "a warp's lanes are at different exchanges";
    warp.kind = kind;
    warp.values[lane] = value;
    warp.sources[lane] = source_lane;
    if (++warp.arrived == 32) {
        warp.finish_exchange();
        block.most_exchanges = std::max(block.most_exchanges, ++warp.exchanges);
        for (unsigned other = 0; other < 32; ++other) block.runnable.push_back(thread - lane + other);
    }
    Fiber::suspend();
    return warp.results[lane];
}

}  // namespace millrace::emulator

void __syncthreads(const char* file, int line) {
    if (millrace::emulator::omits_barrier(file, line)) return;
    using millrace::emulator::block;
    block.at_barrier.push_back(threadIdx.x);
    if (block.at_barrier.size() == blockDim.x) block.runnable.swap(block.at_barrier);
    millrace::emulator::Fiber::suspend();
}
