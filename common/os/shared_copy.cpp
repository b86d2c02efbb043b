#include "common/os/shared_copy.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>

#include "common/os/page.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {

/// The policy stays with the file. It is a preference, since a strict one ends in the out-of-memory killer when the
/// node is full. Containers often forbid the call, which costs only speed.
void prefer_node(std::span<std::byte> mapping, int node) {
    std::bitset<1024> nodes;
    if (node < 0 || static_cast<std::size_t>(node) >= nodes.size()) return;
    nodes.set(node);
    ::syscall(SYS_mbind, mapping.data(), mapping.size(), MPOL_PREFERRED, &nodes, nodes.size() + 1, 0);
}

}  // namespace

Descriptor create_copy_file(std::uint64_t size_bytes) {
    return SharedMemory::create("millrace-key", (size_bytes + page_bytes - 1) / page_bytes * page_bytes);
}

SharedCopy map_copy(Descriptor file, std::uint64_t size_bytes) {
    auto memory = std::make_shared<SharedMemory>(std::move(file), SharedMemory::Access::read_write);
    if (memory->bytes().size() < size_bytes) fail(Fault::system, "a key's shared copy is too short");
    return {memory->writable_bytes().first(size_bytes), memory};
}

SharedCopy fill_copy(const Descriptor& file, int node, std::uint64_t size_bytes, const FillCopy& fill) {
    SharedCopy copy = map_copy(file.duplicate(), size_bytes);
    prefer_node(copy.bytes, node);
    SharedMemory::allocate_pages(file);
    fill(copy.bytes);
    return copy;
}

SharedCopy private_copy(std::uint32_t, int node, std::uint64_t size_bytes, const FillCopy& fill) {
    return fill_copy(create_copy_file(size_bytes), node, size_bytes, fill);
}

}  // namespace millrace
