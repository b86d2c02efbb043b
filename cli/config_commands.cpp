#include "cli/config_commands.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/command_io.hpp"
#include "cli/status_text.hpp"
#include "common/base/printable.hpp"
#include "common/config/config.hpp"
#include "common/farm_key/farm_key.hpp"
#include "common/formats/json_output.hpp"
#include "common/grpc_settings/settings.hpp"
#include "common/http_settings/settings.hpp"
#include "common/limits/limits.hpp"
#include "common/os/libpq_loader.hpp"

namespace millrace::cli {
namespace {

bool cluster_is_another_users() {
    struct stat status {};
    try {
        return ::stat(protocol::Address::from_environment().socket_folder().c_str(), &status) == 0 &&
               status.st_uid != ::geteuid();
    } catch (const Error&) {
        return false;
    }
}

/// A file of secrets is for the cluster's user alone, and an administrator is not meant to read it.
bool may_check(const std::string& secrets) {
    if (::access(secrets.c_str(), R_OK) == 0 || errno != EACCES || !cluster_is_another_users()) return true;
    fmt::print(stderr, "warning: {} is not checked, since you may not read it. The cluster checks it when it does\n",
               printable(secrets));
    return false;
}

/// No error, since a cluster goes on with its own copies.
void warn_of_missing_files(const Config& config) {
    for (const auto& [name, circuit] : config.circuits) {
        for (const std::string& path :
             {circuit.key, circuit.r1cs, circuit.wasm, circuit.witness_program, circuit.vkey}) {
            if (path.empty() || ::access(path.c_str(), F_OK) == 0 || errno == EACCES) continue;
            fmt::print(stderr, "warning: circuit '{}' needs {}, which is not there\n", name, printable(path));
        }
    }
}

}  // namespace

int run_config_check(const std::string& path, bool json) {
    const std::string file = config_path(path);
    if (file.empty()) fail(Fault::input, "there is no file to check. Name one, or set MILLRACE_CONFIG");
    const Config config = load_config(file);
    if (!config.http_listen.empty() && may_check(config.http_tokens_file)) http::check_config(config);
    if (!config.grpc_listen.empty()) rpc::load_settings(config);
    if (!config.store_url.empty() && may_check(config.farm_key_file)) read_farm_key(config.farm_key_file);
    static_cast<void>(Limits(config));
    warn_of_missing_files(config);
    // No error, since the file may be meant for another host.
    if (const std::string why = config.store_url.empty() ? "" : why_no_libpq(); !why.empty())
        fmt::print(stderr, "warning: its store needs libpq (Debian's libpq5), which this host lacks: {}\n", why);

    std::vector<std::string> keys;
    keys.reserve(config.written.size());
    for (const auto& entry : config.written) keys.push_back(entry.first);
    if (json) return print_result(json_line({{"file", file}, {"keys", array_of(keys)}}));
    return print_result(
        fmt::format("{} is valid, and sets {} key{}\n", printable(file), keys.size(), keys.size() == 1 ? "" : "s"));
}

int run_config_reload(bool json) {
    const protocol::Reloaded changes = with_client([](client::Client& client) { return client.reload(); });
    const auto change_to_json = [](const protocol::CircuitChange& circuit) {
        return boost::json::object{
            {"name", circuit.name}, {"change", circuit.change}, {"error", text_or_null(circuit.error)}};
    };
    print_result(json ? json_line({{"applied", array_of(changes.applied)},
                                   {"need_restart", array_of(changes.need_restart)},
                                   {"circuits", array_of(changes.circuits, change_to_json)}})
                      : changes_to_text(changes));
    for (const protocol::CircuitChange& circuit : changes.circuits) {
        if (!circuit.error.empty())
            fail(Fault::job, "circuit '{}' did not load, so any earlier version of it stays: {}", circuit.name,
                 circuit.error);
    }
    return 0;
}

}  // namespace millrace::cli
