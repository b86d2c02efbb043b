#include "common/os/shared_copy.hpp"

#include "common/os/binding.hpp"
#include "common/os/page.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {

std::shared_ptr<SharedMemory> map_at_least(Descriptor file, std::uint64_t size_bytes) {
    auto memory = std::make_shared<SharedMemory>(std::move(file), SharedMemory::Access::read_write);
    if (memory->bytes().size() < size_bytes) fail(Fault::system, "a key's shared copy is too short");
    return memory;
}

}  // namespace

Descriptor create_copy_file(std::uint64_t size_bytes) {
    return SharedMemory::create("millrace-key", (size_bytes + page_bytes - 1) / page_bytes * page_bytes);
}

SharedCopy map_copy(Descriptor file, std::uint64_t size_bytes) {
    const auto memory = map_at_least(std::move(file), size_bytes);
    return {memory->writable_bytes().first(size_bytes), memory};
}

SharedCopy fill_copy(const Descriptor& file, int node, std::uint64_t size_bytes, const FillCopy& fill) {
    const auto memory = map_at_least(file.duplicate(), size_bytes);
    SharedCopy copy{memory->writable_bytes().first(size_bytes), memory};
    prefer_node(copy.bytes, node);
    memory->allocate_huge_if_offered();
    fill(copy.bytes);
    return copy;
}

SharedCopy private_copy(std::uint32_t, int node, std::uint64_t size_bytes, const FillCopy& fill) {
    return fill_copy(create_copy_file(size_bytes), node, size_bytes, fill);
}

}  // namespace millrace
