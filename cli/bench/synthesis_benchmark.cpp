#include "cli/bench/synthesis_benchmark.hpp"

#include <unistd.h>

#include <boost/json.hpp>
#include <ctime>

#include "cli/bench/measure.hpp"
#include "cli/bench/report.hpp"
#include "cli/fabricate/request_files.hpp"
#include "common/base/progress_line.hpp"
#include "common/filecoin/partition_file.hpp"
#include "common/formats/json_output.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {

/// Adds what reading the request took to `figures`.
Descriptor first_partition(const filecoin::Shape& shape, const BenchOptions& options, boost::json::object& figures) {
    const auto files = filecoin::RequestFiles::of(fabricate(filecoin::ProofType::current(shape), options.seed));
    if (!options.keep.empty()) static_cast<void>(files.write(fabricated_folder(options.keep, shape, options.seed)));

    const std::clock_t started = std::clock();
    const std::vector<filecoin::Partition> partitions = files.read();
    figures["partitions"] = partitions.size();
    figures["request_core_seconds"] = static_cast<double>(std::clock() - started) / CLOCKS_PER_SEC;
    return write_partition_file(partitions.front());
}

}  // namespace

SynthesisReport run_synthesis_benchmark(const BenchOptions& options, const SynthesisCommand& command) {
    if (options.runs == 0) fail(Fault::input, "--runs must be at least 1");
    const auto shape = filecoin::Shape::parse(options.filecoin.value());
    boost::json::object figures{{"circuit", shape.id()},
                                {"processor", processor_name()},
                                {"cpu_path", cpu_path_name(active_cpu_path)},
                                {"threads", restrict_cpus(options.threads)}};
    ProgressLine progress;
    progress.show("bench: fabricating a request");
    const Descriptor partition = first_partition(shape, options, figures);

    progress.show("bench: synthesising");
    Descriptor printed = create_memory_file("millrace-figures");
    ChildProcess::Command timed = command(shape.id(), options.runs, partition);
    timed.descriptors[STDOUT_FILENO] = printed.get();
    if (const ExitStatus status = ChildProcess(timed).wait(); status.killed || status.code != 0)
        fail(Fault::system, "the synthesis process {}", status.describe());
    const MappedFile text(std::move(printed), "the synthesis process's figures");
    const boost::json::value measured =
        boost::json::parse({reinterpret_cast<const char*>(text.bytes().data()), text.bytes().size()});
    figures.insert(measured.as_object().begin(), measured.as_object().end());
    for (const std::string name : {"core_seconds", "urgent_seconds"})
        figures.emplace(name, median(value_to<std::vector<double>>(measured.at("runs_" + name))));
    return {std::move(figures)};
}

std::string SynthesisReport::to_json() const { return json_line(figures); }

std::string SynthesisReport::to_text() const {
    const auto text = [&](std::string_view key) { return value_to<std::string>(figures.at(key)); };
    const auto number = [&](std::string_view key) { return figures.at(key).to_number<double>(); };
    return fmt::format(
        "{}: a partition has {:.0f} rows and {:.0f} wires; a or b is not zero in {:.0f} rows\n"
        "{}, {} path\n\n"
        "synthesis on one thread  {:9.3f} core-seconds, median of {}\n"
        "  the first time         {:9.3f} core-seconds, with its segments' allocation\n"
        "  urgent                 {:9.3f} seconds on {:.0f} threads\n"
        "written                  {:9.1f} MB, of {:.1f} leased\n"
        "peak memory              {:9.1f} MB, with those\n"
        "verifying the request    {:9.3f} core-seconds; partitions: {:.0f}\n",
        text("circuit"), number("rows"), number("wires"), number("nonzero_rows"), text("processor"), text("cpu_path"),
        number("core_seconds"), figures.at("runs_core_seconds").as_array().size(), number("first_core_seconds"),
        number("urgent_seconds"), number("threads"), number("bytes") / 1e6, number("leased_bytes") / 1e6,
        number("peak_bytes") / 1e6, number("request_core_seconds"), number("partitions"));
}

}  // namespace millrace
