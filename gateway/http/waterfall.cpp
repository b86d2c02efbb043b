// What the status page draws. Only the page reads it, so its form may change.
#include "common/formats/json_output.hpp"
#include "gateway/http/routes.hpp"

namespace millrace::http {
namespace {

using timeline::Millis;

constexpr Millis strip_columns = 300;

/// A column is its milliseconds in kernels, busy outside them, and idle by each cause.
boost::json::object strip_to_json(const std::string& name, const timeline::DeviceAccount& device, Millis begin_ms,
                                  Millis column_ms) {
    const auto column_to_json = [](const timeline::TimeUse& use) {
        boost::json::array column{use.kernel_ms, use.busy_ms - use.kernel_ms};
        column.insert(column.end(), use.idle_ms.begin(), use.idle_ms.end());
        return column;
    };
    return {{"device", name}, {"columns", array_of(device.recent(begin_ms, column_ms, strip_columns), column_to_json)}};
}

boost::json::array bar_to_json(const timeline::Bar& bar) {
    return {name_of(bar.stage), bar.begin_ms, or_null(bar.end_ms)};
}

}  // namespace

Response show_waterfall(const Call& call) {
    const auto window_ms = call.target.duration_ms("window", timeline::DeviceAccount::memory_ms).value_or(60'000);
    const Millis column_ms = std::max<Millis>(static_cast<Millis>(window_ms) / strip_columns, 1);
    // With no tokens, any client can ask, and the jobs may be anyone's.
    const bool names_jobs = call.may_oversee();
    boost::json::value json;
    call.service.monitor.read([&](const timeline::Live& live) {
        const Millis begin_ms = (live.now_ms() / column_ms + 1 - strip_columns) * column_ms;
        const auto strip = [&](const auto& device) {
            return strip_to_json(device.first, device.second, begin_ms, column_ms);
        };
        const auto row_to_json = [&](const timeline::Row& row) {
            return boost::json::object{{"job", value_if(names_jobs, row.job)},
                                       {"circuit", row.circuit},
                                       {"number", row.job_number},
                                       {"partition", row.partition},
                                       {"attempt", row.attempt},
                                       {"failed", row.has_failed},
                                       {"bars", array_of(row.bars, bar_to_json)}};
        };
        json = {{"now_ms", live.now_ms()},
                {"begin_ms", begin_ms},
                {"end_ms", begin_ms + strip_columns * column_ms},
                {"devices", array_of(live.devices(), strip)},
                {"rows", array_of(live.rows(), row_to_json)}};
    });
    return json_response(json);
}

}  // namespace millrace::http
