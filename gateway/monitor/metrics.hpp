#pragma once

#include "gateway/monitor/monitor.hpp"

namespace millrace::gateway {

/// Metrics in Prometheus's text format.
class Exposition {
public:
    using Labels = std::vector<std::pair<std::string_view, std::string>>;

    /// The samples that follow are this family's.
    Exposition& family(std::string_view type, std::string_view name, std::string_view help);
    void sample(double value, const Labels& labels = {}, std::string_view suffix = "");

    std::string text;

private:
    std::string name_;
};

/// The metrics of the whole cluster. A server may add its own families.
Exposition cluster_metrics(const protocol::Status& status, const Monitor& monitor);

}  // namespace millrace::gateway
