#pragma once

#include <string>

#include "common/timeline/analysis.hpp"

namespace boost::json {
class object;
}

/// An analysis in the forms that `millrace timeline` gives. Whatever bytes the log held, they come out as text.
namespace millrace::timeline {

std::string text_report(const Analysis& analysis);
std::string json_report(const Analysis& analysis);
/// The value that `json_report` writes. The HTML page embeds it too.
boost::json::object report_to_json(const Analysis& analysis);
/// One page that needs no other file.
std::string html_report(const Analysis& analysis, const std::string& title);
/// In the Trace Event format, which Perfetto opens.
std::string perfetto_trace(const Analysis& analysis);

}  // namespace millrace::timeline
