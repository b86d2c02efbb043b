#include <csignal>
#include <fstream>
#include <future>
#include <set>

#include "common/formats/json.hpp"
#include "common/os/binding.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Role;
using ::testing::HasSubstr;

class Placement : public Programs {
protected:
    Placement() { use_fake_gpu(); }

    static std::string status_field(const fs::path& process, const std::string& label) {
        std::ifstream file(process / "status");
        std::string word;
        while (file >> word && word != label) continue;
        return file >> word ? word : "";
    }

    /// The CPUs of each of its threads.
    static std::set<std::string> cpus_of(pid_t pid) {
        std::set<std::string> lists;
        for (const auto& task : fs::directory_iterator(fmt::format("/proc/{}/task", pid))) {
            lists.insert(status_field(task, "Cpus_allowed_list:"));
        }
        lists.erase("");  // A thread that has just ended.
        return lists;
    }

    Json doctor() {
        const Outcome outcome = run({"doctor", "--json"});
        EXPECT_TRUE(succeeded(outcome));
        write_file(scratch_ / "doctor.json", outcome.out);
        return read_json(MappedFile(scratch_ / "doctor.json"));
    }

    /// Each process is on the CPUs of a line of the plan, as often as the line says, and prefers the line's node.
    void expect_bindings(const Json& plan) {
        std::multiset<std::string> planned, found;
        // Empty where the kernel has no NUMA, or refuses or hides memory policies.
        const auto policy_of = [](pid_t pid) {
            std::string address, policy;
            std::ifstream(fmt::format("/proc/{}/numa_maps", pid)) >> address >> policy;
            return policy;
        };
        const bool shows_policy = !policy_of(pids(Role::gpu).at(0)).empty() &&
                                  std::async(std::launch::async, [] { return prefer_node(0); }).get();
        for (const Json& line : plan.items) {
            CpuList cpus;
            for (const Json& cpu : line.find("cpus")->items) cpus.push_back(std::stoi(cpu.text));
            const Json& node = *line.find("node");
            const std::string policy = node.kind == Json::Kind::null ? "default" : "prefer:" + node.text;
            for (int count = std::stoi(line.find("processes")->text); count > 0; --count) {
                planned.insert(fmt::format("{} {} {}", line.find("role")->text, format_cpu_list(cpus),
                                           shows_policy ? policy : ""));
            }
        }
        const std::vector<pid_t> gpu = pids(Role::gpu), synth = pids(Role::synth);
        for (const pid_t pid : children_of(up_->pid())) {
            const char* role = std::count(gpu.begin(), gpu.end(), pid)       ? "gpu"
                               : std::count(synth.begin(), synth.end(), pid) ? "synth"
                                                                             : "coordinator";
            for (const std::string& cpus : cpus_of(pid))
                found.insert(fmt::format("{} {} {}", role, cpus, shows_policy ? policy_of(pid) : ""));
        }
        EXPECT_EQ(found, planned);
    }

    void prove_once() {
        add("tiny", tiny_);
        ASSERT_TRUE(succeeded(result(submit({"tiny", tiny_.witness, tiny_.witness}))));
        EXPECT_TRUE(outputs_verify(tiny_));
    }
};

TEST_F(Placement, BindsEveryThreadWhereDoctorSaysAndAgainAfterARestart) {
    set_config("synth_workers: auto\nsynthesis_slots: 2\n");
    const Json report = doctor();
    const Json& plan = *report.find("plan");
    EXPECT_GT(std::stod(report.find("bandwidth")->items.at(0).find("all_threads_gb_per_s")->text), 0);
    std::size_t workers = 0;
    for (const Json& line : plan.items)
        workers += line.find("role")->text == "coordinator" ? 0 : std::stoi(line.find("processes")->text);

    up(workers);
    prove_once();
    expect_bindings(plan);

    const pid_t gpu = pids(Role::gpu).at(0), synth = pids(Role::synth).at(0);
    for (const pid_t pid : {gpu, synth}) ::kill(pid, SIGKILL);
    ASSERT_TRUE(eventually([&] {
        const auto listed = status().workers;
        const auto is_new = [&](const auto& worker) {
            return worker.pid != gpu && worker.pid != synth && worker.state == "idle";
        };
        return listed.size() == workers && std::all_of(listed.begin(), listed.end(), is_new);
    }));
    expect_bindings(plan);
}

TEST_F(Placement, StaysInsideARestrictedSetOfCpus) {
    set_config("synth_workers: auto\n");
    const CpuList all = allowed_cpus();
    ASSERT_TRUE(run_on({all.back()}));
    up(3);
    run_on(all);
    prove_once();
    EXPECT_EQ(pids(Role::synth).size(), 2U);
    for (const pid_t pid : children_of(up_->pid()))
        EXPECT_THAT(cpus_of(pid), ::testing::ElementsAre(std::to_string(all.back())));
}

TEST_F(Placement, ProvesOnTwoNodesEvenIfTheKernelRefusesEveryBinding) {
    set_config("synth_workers: auto\nsynthesis_slots: 1\n");
    environment_.emplace_back("HWLOC_SYNTHETIC=numa:2(indexes=900,901) core:2 pu:1(indexes=8000,8001,8002,8003)");
    up(5);
    prove_once();
    EXPECT_THAT(run({"doctor"}).out, ::testing::AllOf(HasSubstr("refuses to bind"), HasSubstr("node 900 (remote)")));
}

TEST_F(Placement, BindsNothingAndTakesNoHugePagesWhenToldNotTo) {
    set_config("placement: false\nhuge_pages: false\n");
    up();
    prove_once();
    for (const pid_t pid : children_of(up_->pid())) {
        EXPECT_THAT(cpus_of(pid), ::testing::ElementsAre(format_cpu_list(allowed_cpus())));
        EXPECT_NE(status_field(fmt::format("/proc/{}", pid), "THP_enabled:"), "1");
    }
}

}  // namespace
}  // namespace millrace::testing
