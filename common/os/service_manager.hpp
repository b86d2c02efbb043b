#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/descriptor.hpp"

/// systemd's protocol for services. It is a few datagrams, whereas libsystemd would load seven more libraries into
/// every `prove`. Without a service manager, nothing here does anything.
namespace millrace {

/// Sends lines such as "READY=1". It never throws, and waits at most a second for a manager that is behind.
void notify_service_manager(const std::string& state);

/// How long the manager waits for "WATCHDOG=1" before it kills this process.
std::optional<std::chrono::milliseconds> watchdog_period();

/// Has the manager keep a copy under `name`, in place of any other, until the service is stopped for good.
void store_descriptor(const std::string& name, const Descriptor& descriptor);
/// The descriptors that earlier runs of the service stored. Call it before any thread starts; a second call gives none.
std::map<std::string, Descriptor> take_stored_descriptors();

/// Whether NAME=value is meant for the service's main process alone.
bool is_service_variable(std::string_view entry);

}  // namespace millrace
