#pragma once

#include <functional>

#include "common/protocol/address.hpp"

/// How a reload reaches the gateway. The coordinator calls the gateway and waits for its answer, so a reload has
/// either taken effect in both or changed neither.
namespace millrace::protocol {

bool gateway_listens(const Address& address);

/// False if no gateway runs. Throws the gateway's refusal, or if it does not answer within a few seconds.
bool reload_gateway(const Address& address, const std::string& config_yaml);

/// The gateway's end. It takes the place of any socket that an earlier gateway left.
class ReloadListener {
public:
    explicit ReloadListener(const Address& address);

    /// Waits up to a second for a configuration, and gives it to `apply`, which throws to refuse it.
    void serve_one(const std::function<void(const std::string& config_yaml)>& apply) const;

private:
    Descriptor listener_;
};

}  // namespace millrace::protocol
