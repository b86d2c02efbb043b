#pragma once

#include <filesystem>

#include "client/client.hpp"
#include "common/os/child_process.hpp"

namespace millrace::bench {

/// `millrace up` in a folder that outlasts it, so that a key is stored only once. It logs to up.log there.
class KeptCluster {
public:
    /// `tuning` is text for `with_values`, and applies to every device.
    KeptCluster(const std::filesystem::path& millrace, const std::filesystem::path& folder, const std::string& backend,
                const std::string& tuning);
    KeptCluster(const KeptCluster&) = delete;
    KeptCluster& operator=(const KeptCluster&) = delete;
    ~KeptCluster();

    client::Client& client() { return *client_; }
    /// The last memory plan that a worker has logged for the key of that name, or nothing.
    [[nodiscard]] std::string plan_of(const std::string& key_name) const;

private:
    std::filesystem::path log_path_;
    std::optional<ChildProcess> up_;
    std::optional<client::Client> client_;
};

}  // namespace millrace::bench
