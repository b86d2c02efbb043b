// What the status page draws. Only the page reads it, so its form may change.
#include <fmt/format.h>

#include "common/formats/json.hpp"
#include "common/status_json/status_json.hpp"
#include "gateway/http/routes.hpp"

namespace millrace::http {
namespace {

using timeline::Millis;

constexpr Millis strip_columns = 300;

/// A column is its milliseconds in kernels, busy outside them, and idle by each cause.
std::string strip_to_json(const std::string& name, const timeline::DeviceAccount& device, Millis begin_ms,
                          Millis column_ms) {
    const auto column_to_json = [](const timeline::TimeUse& use) {
        return fmt::format("[{},{},{}]", use.kernel_ms, use.busy_ms - use.kernel_ms, fmt::join(use.idle_ms, ","));
    };
    return json_object({{"device", json_quoted(name)},
                        {"columns", json_array(device.recent(begin_ms, column_ms, strip_columns), column_to_json)}});
}

std::string bar_to_json(const timeline::Bar& bar) {
    return fmt::format(R"(["{}",{},{}])", name_of(bar.stage), bar.begin_ms,
                       bar.end_ms ? std::to_string(*bar.end_ms) : "null");
}

}  // namespace

Response show_waterfall(const Call& call) {
    const auto window_ms = call.target.duration_ms("window", timeline::DeviceAccount::memory_ms).value_or(60'000);
    const Millis column_ms = std::max<Millis>(static_cast<Millis>(window_ms) / strip_columns, 1);
    // With no tokens, any client can ask, and the jobs may be anyone's.
    const bool names_jobs = call.settings.tokens.has_value();
    std::string json;
    call.service.monitor.read([&](const timeline::Live& live) {
        const Millis begin_ms = (live.now_ms() / column_ms + 1 - strip_columns) * column_ms;
        const auto strip = [&](const auto& device) {
            return strip_to_json(device.first, device.second, begin_ms, column_ms);
        };
        const auto row_to_json = [&](const timeline::Row& row) {
            return json_object({{"job", names_jobs ? json_quoted(row.job) : "null"},
                                {"partition", json_quoted(row.partition)},
                                {"bars", json_array(row.bars, bar_to_json)}});
        };
        json = json_object({{"now_ms", std::to_string(live.now_ms())},
                            {"begin_ms", std::to_string(begin_ms)},
                            {"end_ms", std::to_string(begin_ms + strip_columns * column_ms)},
                            {"devices", json_array(live.devices(), strip)},
                            {"rows", json_array(live.rows(), row_to_json)}});
    });
    return json_response(json);
}

}  // namespace millrace::http
