#pragma once

#include <sys/types.h>

#include "common/protocol/address.hpp"

namespace millrace::library {

/// A private `millrace up` for the calling program. It ends when its lifeline socket closes, which the kernel ensures
/// however this process ends. PR_SET_PDEATHSIG would instead end it with the calling thread.
class HostedCluster {
public:
    /// Returns once the cluster accepts requests.
    HostedCluster();
    HostedCluster(const HostedCluster&) = delete;
    HostedCluster& operator=(const HostedCluster&) = delete;
    ~HostedCluster() { stop(); }

    [[nodiscard]] const protocol::Address& address() const { return address_; }

private:
    void stop();

    protocol::Address address_ = protocol::Address::make_private();
    Descriptor lifeline_;
    pid_t owner_, child_ = 0;
};

}  // namespace millrace::library
