#include "cli/timeline_command.hpp"

#include <unistd.h>

#include <optional>

#include "cli/timeline/report.hpp"
#include "client/client.hpp"
#include "common/formats/text_encoding.hpp"
#include "common/os/output_file.hpp"

namespace millrace::cli {
namespace {

timeline::Log read_log(const MappedFile& file) {
    // Detecting the encoding comes second: a log that was truncated in place begins with zeros, whatever it is in.
    timeline::Log log = timeline::parse_log({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()});
    if (log.events.empty()) log = timeline::parse_log(to_utf8(file.bytes()));
    if (!log.events.empty()) return log;
    if (const std::uint64_t lines = log.malformed_lines + log.unknown_events; lines > 0) {
        fail(Fault::input, "{} has {} TIMELINE lines, but none is TIMELINE,<ms>,<event>,<job> with a known event",
             file.name(), lines);
    }
    fail(Fault::input, "{} has no TIMELINE lines. Give the standard error of `millrace up` or of cuzk, uncompressed",
         file.name());
}

timeline::Log ask_cluster() {
    timeline::Log log = timeline::parse_log(client::Client(protocol::Address::from_environment(), {}).timeline());
    if (log.events.empty())
        fail(Fault::job, "the cluster has no TIMELINE lines. Does its configuration say `timeline: false`?");
    return log;
}

}  // namespace

int run_timeline(const TimelineOptions& options) {
    std::optional<OutputFile> html, trace;
    if (!options.html.empty()) html.emplace(options.html);
    if (!options.perfetto.empty()) trace.emplace(options.perfetto);
    if (html && trace) html->check_distinct_from(*trace);

    std::optional<MappedFile> file;
    if (options.log == "-") {
        file.emplace(open_input("/dev/stdin"), "standard input");
    } else if (!options.log.empty()) {
        file.emplace(options.log);
    }
    if (file && html) html->check_distinct_from(file->stamp());
    if (file && trace) trace->check_distinct_from(file->stamp());

    const timeline::Analysis analysis = timeline::analyse(file ? read_log(*file) : ask_cluster());
    if (html) html->write(timeline::html_report(analysis, file ? file->name() : "the running cluster"));
    if (trace) trace->write(timeline::perfetto_trace(analysis));
    if (html && trace) {
        OutputFile::commit_all({&*html, &*trace});
    } else if (html || trace) {
        (html ? html : trace)->commit();
    }
    const std::string report = options.json ? timeline::json_report(analysis) : timeline::text_report(analysis);
    if (!write_fully(STDOUT_FILENO, std::as_bytes(std::span(report))))
        fail_with_errno(Fault::system, "write to", "standard output");
    return 0;
}

}  // namespace millrace::cli
