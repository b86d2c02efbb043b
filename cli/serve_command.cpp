#include "cli/serve_command.hpp"

#include <poll.h>
#include <unistd.h>

#include <fstream>

#include "cli/cluster_plan.hpp"
#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/output_file.hpp"
#include "common/os/service_manager.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/start_failure.hpp"
#include "common/storage/private_folder.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

/// Files in the socket folder. Asking CUDA for its devices takes seconds and needs access to them, so only the
/// coordinator's service does; all then also plan for the same ones. deploy/systemd/start-workers reads the counts.
constexpr const char *device_listing_file = "devices", *worker_counts_file = "workers";

/// The units do not restart a service that ends with this.
constexpr int exit_not_in_plan = 78;

constexpr std::chrono::milliseconds coordinator_poll{100};
constexpr unsigned polls_before_ready = 10;

std::optional<std::string> read_note(const Address& address, const char* name) {
    std::ifstream file(address.socket_folder() / name);
    if (!file) return std::nullopt;
    return std::string(std::istreambuf_iterator<char>(file), {});
}

void leave_note(const Address& address, const char* name, const std::string& text) {
    if (read_note(address, name) == text) return;  // So a restart needs no room on the disk.
    OutputFile file(address.socket_folder() / name, OutputFile::Readers::owner);
    file.write(text);
    file.commit();
}

[[noreturn]] void serve_coordinator(const Address& address, const Config& config, const std::string& config_path,
                                    std::map<std::string, Descriptor> stored) {
    const Listeners listeners(address, socket_groups(config), std::move(stored));
    listeners.store();
    const std::string listing = list_devices(config);
    const ClusterPlan plan = plan_cluster(config, listing);
    check_devices(plan, config);
    ClusterLaunches launches = plan_launches(address, config, plan);
    leave_note(address, device_listing_file, listing);
    leave_note(
        address, worker_counts_file,
        fmt::format("{} {}{}\n", launches.gpu.size(), launches.synth.size(), config.needs_gateway() ? " gateway" : ""));

    // The workers' units can hide this folder only if it exists when they start.
    if (config.needs_gateway()) const PrivateFolder uploads(address.gateway_folder());
    launches.coordinator.config_path = config_path;
    ChildProcess::Command command = coordinator_command(launches.coordinator, listeners, STDERR_FILENO);
    command.descriptors.push_back(listeners.lock().get());
    replace_process(command);
}

/// The gateway waits for no coordinator, since it outlives them.
int serve_gateway(const Address& address, const ClusterFlags& flags) {
    const Config config = flags.resolve();
    if (!config.needs_gateway()) {
        log_warning("the gateway is not needed: the configuration has no address to listen on");
        notify_service_manager("READY=1\nSTATUS=Not in the plan");
        return exit_not_in_plan;
    }
    Launch launch = make_service_launch(address, config);
    launch.config_path = flags.reloadable_path();
    replace_process(gateway_command(launch, STDERR_FILENO));
}

/// An answer from another release does not count, so that the worker starts and reports the mismatch.
bool is_failure(const Frame& answer) {
    try {
        return std::holds_alternative<Failure>(decode<Reply>(answer.bytes));
    } catch (const Error&) {
        return false;
    }
}

/// A socket that takes connections proves nothing, since it outlasts the coordinator. An answer does.
void await_coordinator(const Address& address) {
    std::optional<Channel> channel;
    for (unsigned polls = 0;; ++polls) {
        if (Descriptor socket = channel ? Descriptor() : address.try_connect()) {
            channel.emplace(std::move(socket));
            channel->send(encode(Request{AskStatus{}}));
        }
        pollfd entry{channel ? channel->socket().get() : -1, POLLIN, 0};
        ::poll(&entry, 1, coordinator_poll.count());
        const auto answer = channel ? channel->try_receive() : std::nullopt;
        if (answer && !is_failure(*answer)) return;
        if (answer || (channel && channel->closed())) channel.reset();

        // Workers stop after the coordinator, so systemd starts them before it, and it must not wait for them.
        if (polls == polls_before_ready) {
            log_info("waiting for a coordinator in {}", printable(address.text()));
            notify_service_manager("READY=1\nSTATUS=Waiting for the coordinator");
        }
        if (polls % polls_before_ready == 0) notify_service_manager("WATCHDOG=1");
    }
}

}  // namespace

int run_serve(const std::string& role, unsigned instance, const ClusterFlags& flags) {
    const bool is_worker = role == "synth" || role == "gpu";
    if (!is_worker && role != "coordinator" && role != "gateway") {
        fail(Fault::input, "there is no role '{}'. Choose coordinator, synth, gpu or gateway", printable(role));
    }
    if (!is_worker && instance != 0) fail(Fault::input, "a cluster has one {}, instance 0", role);
    start_logging("millrace", LogStyle::service);
    const Address address = Address::to_serve();
    if (role == "gateway") return serve_gateway(address, flags);
    if (role == "coordinator") {
        auto stored = take_stored_descriptors();
        telling_clients_of_failure(Listeners::requests_among(stored), [&] {
            serve_coordinator(address, flags.resolve(), flags.reloadable_path(), std::move(stored));
        });
    }

    await_coordinator(address);
    const Config config = flags.resolve();
    const auto listing = read_note(address, device_listing_file);
    const ClusterPlan plan = plan_cluster(config, listing ? *listing : list_devices(config));
    const ClusterLaunches launches = plan_launches(address, config, plan);
    const std::vector<Launch>& planned = role == "gpu" ? launches.gpu : launches.synth;
    if (instance >= planned.size()) {
        log_warning("{} {} is not needed: the plan has {}, counted from 0", role, instance, planned.size());
        notify_service_manager("READY=1\nSTATUS=Not in the plan");
        return exit_not_in_plan;
    }
    replace_process((role == "gpu" ? gpu_command : synth_command)(planned[instance], STDERR_FILENO));
}

}  // namespace millrace::cli
