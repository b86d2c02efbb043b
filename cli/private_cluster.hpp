#pragma once

#include "cli/programs.hpp"
#include "cli/progress_meter.hpp"
#include "cli/supervisor.hpp"
#include "client/client.hpp"

namespace millrace::cli {

/// A coordinator, a synthesis process and a GPU worker for one command. It has no file, and dies with this process.
class PrivateCluster {
public:
    /// Starts all three at once, and waits for none.
    PrivateCluster(const protocol::Launch& launch, ProgressMeter& progress);
    PrivateCluster(const PrivateCluster&) = delete;
    PrivateCluster& operator=(const PrivateCluster&) = delete;
    ~PrivateCluster();

    /// While the client waits, workers that die are restarted and their messages passed on.
    client::Client connect();

private:
    bool wait(int descriptor, client::Timeout timeout);
    void on_death(const Supervisor::Death& death);
    void relay_log();

    protocol::Address address_;
    ProgressMeter& progress_;
    protocol::Listeners listeners_;
    /// The programs do not get our standard error, so that their lines do not break into the progress meter.
    Pipe log_;
    Supervisor supervisor_;
};

}  // namespace millrace::cli
