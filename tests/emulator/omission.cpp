#include "tests/emulator/omission.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace millrace::emulator {
namespace {

const char* const wanted = std::getenv("MILLRACE_EMULATOR_OMIT");

bool is_wanted(const std::string& place, const std::function<void()>& announce) {
    static std::mutex mutex;
    static std::map<std::string, std::size_t> numbers;
    const std::lock_guard lock(mutex);
    const auto [entry, is_new] = numbers.try_emplace(place, numbers.size());
    if (entry->second != std::stoull(wanted)) return false;
    if (is_new) announce();
    return true;
}

}  // namespace

bool omits_barrier(const char* file, int line) {
    if (wanted == nullptr) return false;
    const std::string name = file + (':' + std::to_string(line));
    return is_wanted(name, [&] { std::fprintf(stderr, "omitting the barrier at %s\n", name.c_str()); });
}

bool omits_wait(const char* call) {
    if (wanted == nullptr) return false;
    // This function, the runtime's, the wrapper and the wrapper's caller.
    std::array<void*, 4> frames{};
    backtrace(frames.data(), frames.size());
    return is_wanted(std::string(reinterpret_cast<const char*>(frames.data()), sizeof(frames)), [&] {
        std::fprintf(stderr, "omitting %s at ", call);
        backtrace_symbols_fd(&frames.back(), 1, STDERR_FILENO);
    });
}

}  // namespace millrace::emulator
