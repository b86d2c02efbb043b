// Measures a job of one of Filecoin's circuits through a real cluster, with native synthesis and a key of full size.
#include <charconv>

#include "bench/gpu/filecoin/kept_cluster.hpp"
#include "bench/gpu/filecoin/key_fit.hpp"
#include "bench/gpu/kernel_time.hpp"
#include "bench/gpu/sweeps.hpp"
#include "cli/fabricate/sectors.hpp"
#include "common/base/units.hpp"
#include "common/filecoin/partition_file.hpp"
#include "gpu_worker/cuda/tuning_values.hpp"

namespace millrace::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* usage =
    "usage: millrace-gpu-filecoin MILLRACE cuda|cpu CIRCUIT PARTITIONS FOLDER [--sweep NAME=VALUE,...]..., where "
    "CIRCUIT is such as porep-32g, PARTITIONS is from 1 to 16, and FOLDER keeps the cluster and its key";

constexpr const char* key_name = "periodic.params";

struct Options {
    std::string millrace, backend;
    filecoin::Shape shape;
    std::size_t partitions = 0;
    std::filesystem::path folder;
    std::vector<std::string> tunings{""};
};

Options parse(const std::vector<std::string>& words) {
    if (words.size() < 5 || words.size() % 2 == 0 || (words[1] != "cuda" && words[1] != "cpu"))
        fail(Fault::input, "{}", usage);
    Options options{.millrace = words[0], .backend = words[1], .shape = filecoin::Shape::parse(words[2])};
    const std::string_view count = words[3];
    if (std::from_chars(count.begin(), count.end(), options.partitions).ptr != count.end() || options.partitions < 1 ||
        options.partitions > 16)
        fail(Fault::input, "{}", usage);
    // A key fits only the partitions that it was made for.
    options.folder = std::filesystem::absolute(words[4]) / fmt::format("{}-{}", options.shape.id(), options.partitions);
    for (std::size_t i = 5; i < words.size(); i += 2) {
        if (words[i] != "--sweep") fail(Fault::input, "{}", usage);
        options.tunings = with_sweep(options.tunings, words[i + 1]);
    }
    // A worker would only warn of a bad value, and use none.
    for (const std::string& tuning : options.tunings) cuda::with_values({}, tuning);
    return options;
}

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

void print_stage(const std::string& stage, const std::function<void()>& work) {
    fmt::print("{}: ", stage);
    std::fflush(stdout);
    const Clock::time_point start = Clock::now();
    work();
    fmt::print("{:.1f} s\n", seconds_since(start));
}

/// The same on every run. They come from as many requests as it takes.
std::vector<filecoin::Partition> fabricated_partitions(const Options& options) {
    std::vector<filecoin::Partition> partitions;
    for (std::uint64_t seed = 1; partitions.size() < options.partitions; ++seed) {
        for (filecoin::Partition& partition : fabricate(filecoin::ProofType::current(options.shape), seed).partitions) {
            if (partitions.size() < options.partitions) partitions.push_back(std::move(partition));
        }
    }
    return partitions;
}

/// The key is in memory, so that only the cluster's decoded copy takes room on the disk.
void add_key(client::Client& client, const filecoin::Shape& shape, std::span<const filecoin::Partition> partitions) {
    const PeriodicKey key(shape);
    std::vector<PeriodicKey::Fr> ic;
    client::CircuitInputs inputs{.priority = protocol::Priority::normal, .filecoin = shape.id()};
    print_stage("fitting a key to the partitions", [&] { ic = fit_inputs(key, partitions); });
    print_stage("writing its " + format_bytes(key.sizes.file_bytes), [&] {
        inputs.key = {protocol::share(key.write(ic)), key_name};
    });
    print_stage("adding it", [&] { client.add_circuit(shape.id(), inputs, client::Client::Until::loaded); });
}

/// After a fault, a cluster proves the partition again, perhaps on the CPU. That would hide a wrong answer.
void check_device(client::Client& client) {
    const protocol::Status status = client.status();
    for (const protocol::DeviceStatus& device : status.devices) {
        if (device.recent_faults > 0) fail(Fault::device, "{} failed: {}", device.device, device.last_fault);
    }
    if (status.devices.size() != 1) fail(Fault::input, "choose one GPU with CUDA_VISIBLE_DEVICES");
}

void print_job(client::Client& client, const Options& options, const std::vector<client::Input>& inputs,
               const std::string& label) {
    const std::string job = client.submit(options.shape.id(), inputs, {});
    const Clock::time_point start = Clock::now();
    const protocol::JobResult result = client.await_job(job);
    const double seconds = seconds_since(start);
    check_device(client);
    fmt::print("{}, {}: {} proofs verified, {:.2f} s a partition", options.shape.id(), label, result.proofs.size(),
               seconds / static_cast<double>(inputs.size()));
    if (result.device == protocol::cpu_device) {
        fmt::print(" on the CPU\n");
    } else {
        fmt::print(", {:.1f}% in kernel phases, on {}\n", kernel_ms(result.timings) / 10 / seconds, result.description);
    }
    fmt::print("  a partition's phases, in ms:");
    for (const auto& phase : result.timings)
        fmt::print(" {} {:.0f}", phase.name, phase.ms / static_cast<double>(inputs.size()));
    fmt::print("\n");
}

void run(const Options& options) {
    std::vector<filecoin::Partition> partitions;
    print_stage("fabricating the partitions", [&] { partitions = fabricated_partitions(options); });
    std::vector<client::Input> inputs;
    inputs.reserve(partitions.size());
    for (const filecoin::Partition& partition : partitions)
        inputs.push_back({protocol::share(write_partition_file(partition)), "a fabricated partition"});

    for (const std::string& tuning : options.tunings) {
        KeptCluster cluster(options.millrace, options.folder, options.backend, tuning);
        client::Client& client = cluster.client();
        for (const protocol::JobSummary& left_over : client.list_jobs({})) client.cancel(left_over.job);
        if (client.status().circuits.empty()) add_key(client, options.shape, partitions);
        print_stage("loading the key", [&] { client.preload(options.shape.id()); });
        // The first job also allocates and pins the segments.
        print_job(client, options, inputs, tuning_label(tuning) + ", first job");
        print_job(client, options, inputs, tuning_label(tuning) + ", second job");
        if (options.backend == "cuda") fmt::print("  plan: {}\n", cluster.plan_of(key_name));
    }
    if (options.shape.id() == "porep-32g") {
        fmt::print(
            "cuzk, by its developers on their card: 3.77 s a partition (37.7 s a proof), about 0.95 s at best; "
            "46% in kernels before its pinned pool\n");
    }
}

}  // namespace
}  // namespace millrace::bench

int main(int argc, char** argv) {
    try {
        // What has been measured must show even if a time limit ends the program.
        std::setvbuf(stdout, nullptr, _IOLBF, 0);
        millrace::bench::run(millrace::bench::parse({argv + 1, argv + argc}));
        return 0;
    } catch (const millrace::Error& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return error.fault() == millrace::Fault::input ? 2 : 1;
    } catch (const std::filesystem::filesystem_error& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return 1;
    }
}
