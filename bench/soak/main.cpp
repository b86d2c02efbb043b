#include <cstdio>

#include "bench/soak/runs.hpp"
#include "common/os/process_setup.hpp"

namespace millrace::soak {
namespace {

constexpr const char* usage = R"(usage: millrace-soak faults       MILLRACE KEY WITNESS FOLDER [JOBS [FAULTS [SEED]]]
       millrace-soak queue        MILLRACE KEY WITNESS FOLDER [JOBS]
       millrace-soak farm-faults  MILLRACE KEY WITNESS FOLDER [JOBS]
       millrace-soak farm-scaling MILLRACE KEY WITNESS FOLDER [JOBS [ROUNDS]]
       millrace-soak farm-queue   WITNESS [JOBS [SECONDS]]

MILLRACE is the program, and KEY a small BN254 .zkey. The clusters and their logs go in FOLDER, which must be new.
faults        proves 10000 jobs through 500 kills and stops, after 5000 to warm up.
queue         times commands with 100000 jobs queued. It may run again in FOLDER, and finds its queue filled.
farm-faults   proves 1000 jobs on three hosts, while one is killed, one is cut off and the database crashes.
farm-scaling  compares two hosts of one CPU with one such host, in 5 rounds of 20 jobs for each host.
farm-queue    times the shared queue alone for 90 s, with 50 claimants and a backlog of 100000 jobs.
A farm's run starts a PostgreSQL server of its own.
)";

/// Empty if the words name no run.
std::optional<bool> run(const std::vector<std::string>& words) {
    const auto number = [&](std::size_t index, std::uint64_t otherwise) {
        return index < words.size() ? std::stoul(words[index]) : otherwise;
    };
    if (words.size() >= 2 && words[0] == "farm-queue")
        return time_shared_queue(words[1], number(2, 100'000), number(3, 90));
    if (words.size() < 5) return std::nullopt;
    const Setting setting{words[1], words[2], words[3], std::filesystem::absolute(words[4])};
    if (words[0] == "queue") return time_long_queue(setting, number(5, 100'000));
    if (std::filesystem::exists(setting.folder))
        fail(Fault::input, "{} exists. Name a new folder", setting.folder.string());
    if (words[0] == "faults") return prove_through_faults(setting, number(5, 10'000), number(6, 500), number(7, 1));
    if (words[0] == "farm-faults") return prove_through_farm_faults(setting, number(5, 1000));
    if (words[0] == "farm-scaling") return time_two_hosts(setting, number(5, 20), number(6, 5));
    return std::nullopt;
}

}  // namespace
}  // namespace millrace::soak

int main(int argc, char** argv) {
    using namespace millrace;
    set_up_process();
    try {
        const std::optional<bool> passed = soak::run({argv + 1, argv + argc});
        if (!passed) {
            std::fputs(soak::usage, stderr);
            return 2;
        }
        std::puts(*passed ? "passed" : "FAILED");
        return *passed ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
