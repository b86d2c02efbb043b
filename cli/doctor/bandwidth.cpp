#include "cli/doctor/bandwidth.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <functional>
#include <future>
#include <numeric>

#include "common/base/check.hpp"
#include "common/base/units.hpp"
#include "common/os/descriptor.hpp"

namespace millrace::doctor {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using placement::Core;
using placement::Node;

constexpr std::size_t stride_bytes = mebibyte;
/// Several times the largest caches, which have 12 MiB a core.
constexpr std::uint64_t buffer_bytes_per_core = 48 * mebibyte, least_buffer_bytes = 512 * mebibyte;
constexpr Clock::duration all_readings = 2s, longest_reading = 200ms;

class NodeBuffer {
public:
    NodeBuffer(std::size_t size_bytes, int node) {
        void* const address = ::mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (address == MAP_FAILED) fail_with_errno(Fault::memory, "allocate", "a buffer to measure bandwidth");
        bytes_ = {static_cast<std::byte*>(address), size_bytes};
        ::madvise(address, size_bytes, MADV_HUGEPAGE);
        prefer_node(bytes_, node);
    }
    NodeBuffer(const NodeBuffer&) = delete;
    NodeBuffer& operator=(const NodeBuffer&) = delete;
    ~NodeBuffer() { ::munmap(bytes_.data(), bytes_.size()); }

    [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

private:
    std::span<std::byte> bytes_;
};

/// Gives a thread on each core its own slice of whole strides, and sums what they return.
double on_each_core(std::span<const Core> cores, std::span<std::byte> buffer,
                    const std::function<double(std::span<std::byte>)>& work) {
    const std::size_t strides = buffer.size() / stride_bytes;
    std::vector<std::future<double>> results;
    for (std::size_t index = 0; index < cores.size(); ++index) {
        const std::size_t begin = strides * index / cores.size(), end = strides * (index + 1) / cores.size();
        results.push_back(std::async(std::launch::async, [&, index, begin, end] {
            run_on(cores[index]);
            return begin == end ? 0 : work(buffer.subspan(begin * stride_bytes, (end - begin) * stride_bytes));
        }));
    }
    return std::accumulate(results.begin(), results.end(), 0.0, [](double sum, auto& one) { return sum + one.get(); });
}

double read_gb_per_s(std::span<const Core> cores, std::span<std::byte> buffer, Clock::duration length) {
    const Clock::time_point start = Clock::now();
    const double bytes = on_each_core(cores, buffer, [&](std::span<std::byte> slice) {
        std::size_t done = 0;
        do {
            // The C library's search uses the widest loads that the CPU has, and no byte is zero.
            MILLRACE_CHECK(std::memchr(&slice[done % slice.size()], 0, stride_bytes) == nullptr);
            done += stride_bytes;
        } while (Clock::now() < start + length);
        return static_cast<double>(done);
    });
    return bytes / std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

/// The nearest node with cores and, if there is another, the farthest.
std::vector<const Node*> readers_of(const placement::Topology& topology, const Node& memory) {
    std::vector<const Node*> readers;
    for (const Node& node : topology.nodes) {
        if (!node.cores.empty()) readers.push_back(&node);
    }
    std::stable_sort(readers.begin(), readers.end(), [&](const Node* a, const Node* b) {
        return topology.distance(*a, memory) < topology.distance(*b, memory);
    });
    if (readers.size() > 2) readers.erase(readers.begin() + 1, readers.end() - 1);
    return readers;
}

}  // namespace

std::vector<Bandwidth> measure_bandwidths(const placement::Topology& topology, std::uint64_t room_bytes) {
    const Clock::duration length =
        std::min<Clock::duration>(longest_reading, all_readings / (4 * topology.nodes.size()));
    std::vector<Bandwidth> bandwidths;
    for (const Node& memory : topology.nodes) {
        const std::vector<const Node*> readers = readers_of(topology, memory);
        const std::vector<Core>& nearest = readers.at(0)->cores;
        const std::uint64_t wanted = std::max(least_buffer_bytes, buffer_bytes_per_core * nearest.size());
        const std::uint64_t strides = std::min({wanted, room_bytes, memory.memory_bytes / 4}) / stride_bytes;
        if (strides == 0) continue;

        const NodeBuffer buffer(strides * stride_bytes, memory.id);
        // The nearest cores touch it first, which places it even where a memory policy is refused.
        on_each_core(nearest, buffer.bytes(), [](std::span<std::byte> slice) {
            std::memset(slice.data(), 1, slice.size());
            return 0.0;
        });
        for (const Node* reader : readers) {
            const std::span<const Core> cores = reader->cores;
            bandwidths.push_back({reader->id, memory.id, static_cast<unsigned>(cores.size()),
                                  read_gb_per_s(cores.first(1), buffer.bytes(), length),
                                  read_gb_per_s(cores, buffer.bytes(), length)});
        }
    }
    return bandwidths;
}

bool binding_is_refused(const placement::Topology& topology) {
    const auto refused = [](const Node& node) {
        if (!node.cores.empty() && !run_on(placement::cpus_of(node.cores))) return true;
        // A kernel without NUMA has one node, and no call to choose it.
        return node.id >= 0 && node.memory_bytes > 0 && !prefer_node(node.id) && errno != ENOSYS;
    };
    const auto try_all = [&] { return std::any_of(topology.nodes.begin(), topology.nodes.end(), refused); };
    return std::async(std::launch::async, try_all).get();
}

}  // namespace millrace::doctor
