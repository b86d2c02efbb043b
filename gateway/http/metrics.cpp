#include "gateway/monitor/metrics.hpp"

#include "gateway/http/routes.hpp"

namespace millrace::http {

Response show_metrics(const Call& call) {
    const Service& service = call.service;
    gateway::Exposition out = cluster_metrics(call.status(), service.monitor);
    out.family("gauge", "http_connections", "Open HTTP connections.").sample(service.connections);
    out.family("gauge", "http_upload_bytes", "Bytes of uploads in progress.").sample(service.uploads.bytes);
    out.family("counter", "http_responses_total", "HTTP responses by status.");
    for (std::size_t status = 0; status < service.responses_by_status.size(); ++status) {
        // The codes that alerts watch start at 0, or their first rise would go unseen.
        const std::uint64_t count = service.responses_by_status[status];
        if (count > 0 || status == 429 || status == 500 || status == 503)
            out.sample(count, {{"code", std::to_string(status)}});
    }
    return {200, "text/plain; version=0.0.4; charset=utf-8", std::move(out.text)};
}

}  // namespace millrace::http
