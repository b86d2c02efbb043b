// Lines of text: the configuration, arguments, what the kernel and the workers print, and the store's columns.
#include <sstream>

#include "common/base/units.hpp"
#include "common/config/config.hpp"
#include "common/os/kernel_files.hpp"
#include "common/placement/device_listing.hpp"
#include "common/protocol/launch.hpp"
#include "coordinator/store/columns.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

Seeds config_seeds() {
    return {
        "backend: cpu\nvectors: plain\nthreads: 3\nmemory_budget: 1.5 GiB\nsegment_size: auto\nprecompute: no\n",
        "\xef\xbb\xbf---\r\n# remark\r\n{keep_results: 1h 30min, 'admin_group': &a \"wheel\", client_group: *a}\r\n",
        "http_listen: '[::1]:80'\nhttp_tokens_file: |\n  /a b\nwitness_timeout_seconds: !!int 5\n...\n",
        // A path that is not UTF-8, an escaped no-break space, and commas at which yaml-cpp makes no progress.
        "http_tokens_file: /caf\xe9", R"(admin_group: "a\xa0b")", ",", "{threads: 1},"};
}

void read_config_input(std::string_view input) {
    const Config config = parse_config(std::string(input), "the-file");
    expect_of_copy([&] { return parse_config(config_to_yaml(config), "the-copy").written == config.written; },
                   "a configuration survives a round trip");
}

void read_size_input(std::string_view input) {
    const auto bytes = parse_bytes(input);
    refuse_unless(bytes.has_value());
    expect(parse_bytes(fmt::format("{} B", *bytes)) == bytes, "a size survives a round trip");
}

void read_duration_input(std::string_view input) {
    const auto ms = parse_duration_ms(input);
    refuse_unless(ms.has_value());
    expect(parse_duration_ms(fmt::format("{} ms", *ms)) == ms, "a duration survives a round trip");
}

void read_cpus_input(std::string_view input) {
    const auto cpus = parse_cpu_list(input);
    refuse_unless(cpus.has_value());
    expect(parse_cpu_list(format_cpu_list(*cpus)) == cpus, "a list of CPUs survives a round trip");
}

Seeds launch_seeds() {
    const protocol::Launch launch{.address = protocol::Address("/a folder"),
                                  .threads = 3,
                                  .budget_bytes = gibibyte,
                                  .packed = false,
                                  .backend = "cuda",
                                  .curve = CurveId::bn254,
                                  .node = 1,
                                  .cpus = {0, 1, 5},
                                  .module_name = "m.wasm",
                                  .input_name = "i.json"};
    std::string seed;
    for (const std::string& argument : launch.arguments()) seed += argument + '\0';
    return {seed};
}

void read_launch_input(std::string_view input) {
    std::vector<std::string> arguments;
    std::istringstream stream{std::string(input)};
    for (std::string argument; std::getline(stream, argument, '\0');) arguments.push_back(argument);
    const auto copy = protocol::Launch::parse(arguments).arguments();
    expect_of_copy([&] { return protocol::Launch::parse(copy).arguments() == copy; }, "arguments survive a round trip");
}

void read_device_input(std::string_view input) {
    // The address in the line names a file, so the root is one below which nothing can lie.
    refuse_unless(!placement::locate_device(std::string(input), "/dev/null").uuid.empty());
}

void read_kernel_input(std::string_view input) {
    const Descriptor file = descriptor_of(input);
    const std::string path = fmt::format("/proc/self/fd/{}", file.get());
    expect(input.starts_with(read_first_line(path)), "the first line starts the file");
    expect(input.find(read_choice(path)) != std::string_view::npos, "the choice is in the file");
    const auto first = read_number(path), labelled = read_labelled(path, "MemAvailable:");
    refuse_unless(first || labelled);
}

void read_timings_column(std::string_view input) {
    const std::string copy = store::join_timings(store::split_timings(input));
    expect_of_copy([&] { return store::join_timings(store::split_timings(copy)) == copy; },
                   "timings survive a round trip");
}

void read_file_column(std::string_view input) {
    const std::string copy = store::join_file(store::split_file(input));
    expect_of_copy([&] { return store::split_texts(copy) == store::split_texts(input); },
                   "a file survives a round trip");
}

std::vector<Parser> text_parsers() {
    return {{"config", config_seeds, read_config_input},
            {"size",
             [] {
                 return Seeds{"512 MiB", "1.5GB", "64g"};
             },
             read_size_input},
            {"duration",
             [] {
                 return Seeds{"500ms", "1h 30min", "2.5 days"};
             },
             read_duration_input},
            {"cpus", [] { return Seeds{"0-3,8,10-11"}; }, read_cpus_input},
            {"launch", launch_seeds, read_launch_input},
            {"device", [] { return Seeds{"GPU-1 0000:17:00.0 1"}; }, read_device_input},
            {"kernel",
             [] {
                 return Seeds{"4096\n", "MemAvailable: 12 kB\n", "always [madvise] never\n"};
             },
             read_kernel_input},
            {"timings", [] { return Seeds{"3:msm3:7.53:ntt5:1e-07"}; }, read_timings_column},
            {"file", [] { return Seeds{"6:a.zkey0:2:ab"}; }, read_file_column}};
}

const bool text_added = add_target("text", text_parsers);

}  // namespace
}  // namespace millrace::fuzz
