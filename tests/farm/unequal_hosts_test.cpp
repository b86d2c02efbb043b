// What one host cannot do, another does.
#include "tests/farm/farm.hpp"

namespace millrace::testing {
namespace {

TEST_F(Farms, AHostWithASmallerLimitFailsNoJobThatAnotherCanProve) {
    const Case circuit = Case::edge("assert_log_bn");
    join(north_, std::string(long_lease) + "witness_memory: 16 MiB\n");
    join(south_);
    for (const FarmHost* host : {&north_, &south_})
        host->ask({"circuit", "add", "main", circuit.key, "--wasm", data_path("edge/assert_log_bn/circuit.wasm")});
    write_file(scratch_ / "long.json", R"({"a": 7, "sq": 49})" + std::string(300'000, ' '));

    ASSERT_TRUE(eventually([&] {
        const auto hosts = north_.status().farm.value().hosts;
        return hosts.size() == 2 && !hosts.back().circuits.empty();
    }));
    const std::string worker = std::to_string(south_.status().workers.at(0).pid);
    south_.ask({"drain", "--worker", worker});
    const std::string job = north_.ask({"submit", "main", scratch_ / "long.json"});
    ASSERT_TRUE(eventually([&] { return north_.status().load.failed_jobs > 0; }));
    south_.ask({"resume", "--worker", worker});
    EXPECT_TRUE(proves(north_, job, circuit));
}

TEST_F(Farms, AHostWithoutAProgramsDataFailsNoGoodJobAndABadOneStillFails) {
    write_file(scratch_ / "good.json", R"({"good": 1})");
    write_file(scratch_ / "bad.json", "{}");
    for (FarmHost* host : {&north_, &south_}) {
        const fs::path program = scratch_ / host->name() / "generator";
        write_file(program, "#!/bin/sh\ngrep -q good \"$1\" && cat \"$0.dat\" >\"$2\"\n");
        fs::permissions(program, fs::perms::owner_all);
        join(*host);
        host->ask({"circuit", "add", "main", tiny_.key, "--witness-program", program});
    }
    fs::copy_file(tiny_.witness, scratch_ / "south/generator.dat");

    ASSERT_TRUE(eventually([&] {
        const auto hosts = north_.status().farm.value().hosts;
        return hosts.size() == 2 && !hosts.back().circuits.empty();
    }));
    const std::string worker = std::to_string(south_.status().workers.at(0).pid);
    south_.ask({"drain", "--worker", worker});
    const std::string good = north_.ask({"submit", "main", scratch_ / "good.json"}),
                      bad = north_.ask({"submit", "main", scratch_ / "bad.json"});
    ASSERT_TRUE(eventually([&] { return north_.status().load.failed_jobs >= 2; }));
    south_.ask({"resume", "--worker", worker});
    EXPECT_TRUE(proves(north_, good, tiny_));
    EXPECT_TRUE(failed(result_at(north_, bad), 1, "exited with status 1"));
}

}  // namespace
}  // namespace millrace::testing
