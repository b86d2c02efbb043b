#include "cli/serve_command.hpp"

#include <poll.h>
#include <unistd.h>

#include "cli/cluster_plan.hpp"
#include "cli/gpu_tunings.hpp"
#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/http_settings/settings.hpp"
#include "common/limits/limits.hpp"
#include "common/os/service_manager.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/notes.hpp"
#include "common/protocol/start_failure.hpp"
#include "common/storage/private_folder.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

/// The units do not restart a service that ends with this.
constexpr int exit_not_in_plan = 78;

constexpr std::chrono::milliseconds coordinator_poll{100};
constexpr unsigned polls_before_ready = 10;

using ArgumentLists = std::vector<std::vector<std::string>>;

/// Asking CUDA for its devices takes seconds and needs access to them, so only the coordinator's service plans.
void leave_plan(const Address& address, Role role, const std::vector<Launch>& launches) {
    ArgumentLists lists;
    for (Launch launch : launches) {
        launch.config_yaml.clear();
        lists.push_back(launch.arguments());
    }
    Note::plan(address, role).write(encode(lists));
}

/// A mistake in the file must not keep down a process that has died in a running cluster.
Config resolve_or_resume(const Address& address, const ClusterFlags& flags, bool may_resume,
                         const std::function<void(const Config&)>& check) {
    try {
        Config config = flags.resolve();
        check(config);
        return config;
    } catch (const Error& error) {
        const auto yaml = may_resume ? Note::configuration(address).read() : std::nullopt;
        if (!yaml) throw;
        log_warning("going on with the configuration that the cluster last had: {}", error.what());
        return flags.applied_to(parse_config(*yaml, "the configuration"));
    }
}

[[noreturn]] void serve_coordinator(const Address& address, const Config& config, const std::string& config_path,
                                    std::map<std::string, Descriptor> stored) {
    const bool resumes = !stored.empty();
    const Listeners listeners(address, socket_groups(config), std::move(stored));
    listeners.store();
    const ClusterPlan plan = plan_cluster(config);
    check_devices(plan, config);
    ClusterLaunches launches = plan_launches(address, config, plan);
    // A coordinator that resumes writes this itself, once it has accepted the file.
    if (!resumes) Note::configuration(address).write(config_to_yaml(config));
    leave_plan(address, Role::gpu, launches.gpu);
    leave_plan(address, Role::synth, launches.synth);
    Note::worker_counts(address).write(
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
    const Config config = resolve_or_resume(address, flags, true, [](const Config& read) { http::check_config(read); });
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

/// A worker reads no configuration, so it always agrees with its coordinator.
int serve_worker(const Address& address, Role role, unsigned instance, const ClusterFlags& flags) {
    await_coordinator(address);
    const auto plan = Note::plan(address, role).read();
    if (!plan)
        fail(Fault::job,
             "the coordinator in {} has left no plan. Start it with this release's `millrace serve coordinator`",
             printable(address.text()));
    const auto planned = decode<ArgumentLists>(*plan);
    if (instance >= planned.size()) {
        log_warning("{} {} is not needed: the plan has {}, counted from 0", role_name(role), instance, planned.size());
        notify_service_manager("READY=1\nSTATUS=Not in the plan");
        return exit_not_in_plan;
    }
    Launch launch = Launch::parse(planned[instance]);
    launch.address = address;
    if (flags.threads != 0) {
        launch.threads = flags.threads;
        launch.all_cpus.clear();
    }
    if (launch.backend == "cuda") launch.tunings = usable_gpu_tunings();
    replace_process((role == Role::gpu ? gpu_command : synth_command)(launch, STDERR_FILENO));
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
            const Config config = resolve_or_resume(address, flags, !stored.empty(), [&](const Config& read) {
                if (stored.empty()) return;
                static_cast<void>(Limits(read));
                static_cast<void>(socket_groups(read));
                http::check_config(read);
                check_devices(plan_cluster(read), read);
            });
            serve_coordinator(address, config, flags.reloadable_path(), std::move(stored));
        });
    }

    return serve_worker(address, role == "gpu" ? Role::gpu : Role::synth, instance, flags);
}

}  // namespace millrace::cli
