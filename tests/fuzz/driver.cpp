// libFuzzer's entry points, for the one target that is linked beside them.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdlib>

#include "common/os/page.hpp"
#include "common/parallel/parallel.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/cases.hpp"

namespace {

const std::vector<millrace::fuzz::Parser>& linked_parsers() {
    static const auto parsers = millrace::fuzz::targets().begin()->second();
    return parsers;
}

std::size_t bytes_to_page_end(std::size_t size) { return -size % millrace::page_bytes; }

}  // namespace

extern "C" {

/// Writes the seeds into the folder MILLRACE_FUZZ_SEEDS, if that is set.
int LLVMFuzzerInitialize(int*, char***) {
    millrace::limit_threads(1);
    const char* folder = std::getenv("MILLRACE_FUZZ_SEEDS");
    if (folder == nullptr) return 0;
    char choice = 0;
    for (const auto& parser : linked_parsers()) {
        unsigned count = 0;
        for (const std::string& seed : parser.seeds()) {
            millrace::testing::write_file(fmt::format("{}/{}-{}", folder, parser.name, count++), choice + seed);
        }
        ++choice;
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    if (size == 0) return 0;
    const auto& parsers = linked_parsers();
    millrace::fuzz::accepts(parsers[data[0] % parsers.size()], {reinterpret_cast<const char*>(data) + 1, size - 1});
    return 0;
}

// Parsers read mapped files, and AddressSanitizer by itself allows a read past a file's end within its last page.
void* __real_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void* address, std::size_t size);

void* __wrap_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) {
    void* mapped = __real_mmap(address, size, protection, flags, file, offset);
    if (mapped != MAP_FAILED && protection == PROT_READ && flags == MAP_PRIVATE) {
        ASAN_POISON_MEMORY_REGION(static_cast<char*>(mapped) + size, bytes_to_page_end(size));
    }
    return mapped;
}

int __wrap_munmap(void* address, std::size_t size) {
    ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(address) + size, bytes_to_page_end(size));
    return __real_munmap(address, size);
}
}
