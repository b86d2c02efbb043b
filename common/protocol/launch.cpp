#include "common/protocol/launch.hpp"

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/huge_pages.hpp"
#include "common/os/kernel_files.hpp"
#include "common/os/process_setup.hpp"
#include "common/protocol/types.hpp"
#include "common/timeline/mark.hpp"

namespace millrace::protocol {
namespace {

[[noreturn]] void refuse_argument(const std::string& argument) {
    fail(Fault::input, "unknown argument '{}'. This program is started by `millrace up` or `millrace prove`",
         printable(argument));
}

/// Binds the process. Call it before any thread starts, so that all threads inherit the binding.
void take_place(const Launch& launch) {
    if (!launch.cpus.empty() && !run_on(launch.cpus)) {
        log_info("running unbound, since CPUs {} were refused: {}", format_cpu_list(launch.cpus), std::strerror(errno));
    }
    // If this is refused, pages still come from the node of the CPU that first touches them.
    if (launch.node >= 0) prefer_node(launch.node);
    if (!launch.huge_pages) refuse_huge_pages();
}

}  // namespace

std::vector<std::string> Launch::arguments() const {
    std::vector<std::string> words{fmt::format("protocol={}", version), "address=" + address.text()};
    if (threads != 0) words.push_back(fmt::format("threads={}", threads));
    if (budget_bytes != 0) words.push_back(fmt::format("budget_bytes={}", budget_bytes));
    if (segment_bytes != 0) words.push_back(fmt::format("segment_bytes={}", segment_bytes));
    if (!packed) words.emplace_back("packed=0");
    if (precompute) words.emplace_back("precompute=1");
    if (backend != "auto") words.push_back("backend=" + backend);
    if (!device.empty()) words.push_back("device=" + device);
    if (!pin_segments) words.emplace_back("pin_segments=0");
    if (device_timeout_s != 0) words.push_back(fmt::format("device_timeout_s={}", device_timeout_s));
    if (curve) words.push_back(fmt::format("curve={}", curve_name(*curve)));
    if (list_devices) words.emplace_back("list_devices=1");
    if (time_msm_points != 0) words.push_back(fmt::format("time_msm_points={}", time_msm_points));
    if (node >= 0) words.push_back(fmt::format("node={}", node));
    if (!cpus.empty()) words.push_back("cpus=" + format_cpu_list(cpus));
    if (!all_cpus.empty()) words.push_back("all_cpus=" + format_cpu_list(all_cpus));
    if (gpu_workers != 0) words.push_back(fmt::format("gpu_workers={}", gpu_workers));
    if (synth_workers != 0) words.push_back(fmt::format("synth_workers={}", synth_workers));
    if (!huge_pages) words.emplace_back("huge_pages=0");
    if (timeline) words.emplace_back("timeline=1");
    if (synthesis_slots != 0) words.push_back(fmt::format("synthesis_slots={}", synthesis_slots));
    if (spare_synthesiser) words.emplace_back("spare_synthesiser=1");
    if (outlasts_drain) words.emplace_back("outlasts_drain=1");
    for (const auto& [model, values] : tunings) words.push_back(fmt::format("tuning={};{}", values, model));
    if (tune) words.emplace_back("tune=1");
    if (!config_yaml.empty()) words.push_back("config_yaml=" + config_yaml);
    if (!config_path.empty()) words.push_back("config_path=" + config_path);
    if (witness_memory_bytes != 0) words.push_back(fmt::format("witness_memory_bytes={}", witness_memory_bytes));
    if (witness_timeout_s != 0) words.push_back(fmt::format("witness_timeout_s={}", witness_timeout_s));
    if (witness_process) words.emplace_back("witness_process=1");
    if (!module_name.empty()) words.insert(words.end(), {"module=" + module_name, "input=" + input_name});
    if (!symbols_name.empty()) words.push_back("symbols=" + symbols_name);
    if (!filecoin.empty()) {
        words.insert(words.end(), {"filecoin=" + filecoin, "wtns=" + wtns_name, "r1cs=" + r1cs_name,
                                   fmt::format("timed_runs={}", timed_runs)});
    }
    return words;
}

Launch Launch::parse(const std::vector<std::string>& arguments) {
    Launch launch;
    for (const std::string& argument : arguments) {
        const std::size_t equals = argument.find('=');
        if (equals == std::string::npos) refuse_argument(argument);
        const std::string name = argument.substr(0, equals), value = argument.substr(equals + 1);
        const auto number = [&] {
            std::uint64_t parsed = 0;
            if (std::from_chars(value.data(), value.data() + value.size(), parsed).ec != std::errc{})
                refuse_argument(argument);
            return parsed;
        };

        if (name == "protocol") {
            if (number() == version) continue;
            fail(Fault::system,
                 "`millrace` speaks protocol version {}, and this program version {}. Install all of "
                 "Millrace's programs from one release",
                 number(), version);
        } else if (name == "address") {
            launch.address = Address(value);
        } else if (name == "threads") {
            launch.threads = number();
        } else if (name == "budget_bytes") {
            launch.budget_bytes = number();
        } else if (name == "segment_bytes") {
            launch.segment_bytes = number();
        } else if (name == "packed") {
            launch.packed = number() != 0;
        } else if (name == "precompute") {
            launch.precompute = number() != 0;
        } else if (name == "backend") {
            launch.backend = value;
        } else if (name == "device") {
            launch.device = value;
        } else if (name == "pin_segments") {
            launch.pin_segments = number() != 0;
        } else if (name == "device_timeout_s") {
            launch.device_timeout_s = number();
        } else if (name == "curve") {
            launch.curve = value == curve_name(CurveId::bn254) ? CurveId::bn254 : CurveId::bls12_381;
        } else if (name == "list_devices") {
            launch.list_devices = number() != 0;
        } else if (name == "time_msm_points") {
            launch.time_msm_points = number();
        } else if (name == "node") {
            launch.node = static_cast<int>(number());
        } else if (name == "cpus" || name == "all_cpus") {
            const auto cpus = parse_cpu_list(value);
            if (!cpus) refuse_argument(argument);
            (name == "cpus" ? launch.cpus : launch.all_cpus) = *cpus;
        } else if (name == "gpu_workers") {
            launch.gpu_workers = number();
        } else if (name == "synth_workers") {
            launch.synth_workers = number();
        } else if (name == "huge_pages") {
            launch.huge_pages = number() != 0;
        } else if (name == "timeline") {
            launch.timeline = number() != 0;
        } else if (name == "synthesis_slots") {
            launch.synthesis_slots = number();
        } else if (name == "spare_synthesiser") {
            launch.spare_synthesiser = number() != 0;
        } else if (name == "outlasts_drain") {
            launch.outlasts_drain = number() != 0;
        } else if (name == "tuning") {
            const std::string values(value.substr(0, value.find(';')));
            launch.tunings[std::string(value.substr(std::min(value.size(), values.size() + 1)))] = values;
        } else if (name == "tune") {
            launch.tune = number() != 0;
        } else if (name == "config_yaml") {
            launch.config_yaml = value;
        } else if (name == "config_path") {
            launch.config_path = value;
        } else if (name == "witness_memory_bytes") {
            launch.witness_memory_bytes = number();
        } else if (name == "witness_timeout_s") {
            launch.witness_timeout_s = number();
        } else if (name == "witness_process") {
            launch.witness_process = number() != 0;
        } else if (name == "module") {
            launch.module_name = value;
        } else if (name == "input") {
            launch.input_name = value;
        } else if (name == "symbols") {
            launch.symbols_name = value;
        } else if (name == "filecoin") {
            launch.filecoin = value;
        } else if (name == "wtns") {
            launch.wtns_name = value;
        } else if (name == "r1cs") {
            launch.r1cs_name = value;
        } else if (name == "timed_runs") {
            launch.timed_runs = number();
        } else {
            refuse_argument(argument);
        }
    }
    if (launch.address.text().empty())
        fail(Fault::input, "this program is started by `millrace up` or `millrace prove`");
    return launch;
}

int run_program(const std::string& name, int argc, char** argv, const std::function<int(const Launch&)>& body) {
    set_up_process();
    // A log that nobody reads any more is no reason to stop working.
    ::signal(SIGPIPE, SIG_IGN);
    start_logging(name, LogStyle::command);
    try {
        Launch launch = Launch::parse({argv + 1, argv + argc});
        if (!launch.address.is_private()) start_logging(name, LogStyle::service);
        take_place(launch);
        if (launch.threads == 0) launch.threads = threads_under_quota(allowed_cpus().size());
        timeline::write_marks(launch.timeline);
        return body(launch);
    } catch (...) {
        log_line(LogLevel::error, Failure::current("running " + name).message);
        return exit_error;
    }
}

}  // namespace millrace::protocol
