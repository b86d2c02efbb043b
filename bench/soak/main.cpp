#include <cstdio>

#include "bench/soak/runs.hpp"
#include "common/os/process_setup.hpp"

namespace {

constexpr const char* usage = R"(usage: millrace-soak faults MILLRACE KEY WITNESS FOLDER [JOBS [FAULTS [SEED]]]
       millrace-soak queue  MILLRACE KEY WITNESS FOLDER [JOBS]

MILLRACE is the program, and KEY a small BN254 .zkey. The cluster and its log go in FOLDER.
faults  proves 10000 jobs through 500 kills and stops, after 5000 to warm up, in a new FOLDER.
queue   times commands with 100000 jobs queued. A second run in FOLDER finds its queue filled.
)";

}  // namespace

int main(int argc, char** argv) {
    using namespace millrace;
    set_up_process();
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() < 5 || (words[0] != "faults" && words[0] != "queue")) {
        std::fputs(usage, stderr);
        return 2;
    }
    try {
        const auto number = [&](std::size_t index, std::uint64_t otherwise) {
            return index < words.size() ? std::stoul(words[index]) : otherwise;
        };
        const soak::Setting setting{words[1], words[2], words[3], std::filesystem::absolute(words[4])};
        const bool passed = words[0] == "queue"
                                ? soak::time_long_queue(setting, number(5, 100'000))
                                : soak::prove_through_faults(setting, number(5, 10'000), number(6, 500), number(7, 1));
        std::puts(passed ? "passed" : "FAILED");
        return passed ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
