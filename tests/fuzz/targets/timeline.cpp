// Timeline logs, through the analysis and every report.
#include "cli/timeline/report.hpp"
#include "common/base/units.hpp"
#include "common/formats/json.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

/// Pieces of a real log, which are quick to analyse and leave spans open at both ends.
Seeds timeline_seeds() {
    constexpr std::size_t piece_bytes = 1000, step_bytes = 16 * piece_bytes;
    Seeds seeds{
        "TIMELINE,1,CLUSTER_START,-\nTIMELINE,2,KEY_LOAD_START,-,circuit=c,device=d\n"
        "TIMELINE,3,MEMORY_WAIT_START,-,node=0\nTIMELINE,4,MEMORY_WAIT_END,-,node=0\nTIMELINE,5,PACE,-,node=0\n"
        "TIMELINE,6,KEY_LOAD_END,-,circuit=c,device=d\nTIMELINE,7,JOB_SUBMIT,j,partitions=2\n"
        "TIMELINE,8,GPU_START,j,partition=0,device=d\nTIMELINE,9,UPLOAD_START,j,partition=0,device=d\n"
        "TIMELINE,10,UPLOAD_END,j,partition=0,device=d\nTIMELINE,11,KERNEL_START,j,partition=0,device=d,phase=ntt\n"
        "TIMELINE,12,KERNEL_END,j,partition=0,device=d,phase=ntt\nTIMELINE,13,GPU_END,j,partition=0,device=d\n"
        "TIMELINE,14,JOB_END,j\n"};
    for (const std::string& log : files_ending(".log", 256 * kibibyte)) {
        for (std::size_t at = 0; at < log.size(); at += step_bytes) seeds.push_back(log.substr(at, piece_bytes));
    }
    return seeds;
}

void read_timeline_input(std::string_view input) {
    timeline::Log log = timeline::parse_log(input);
    refuse_unless(!log.events.empty());
    const timeline::Analysis analysis = timeline::analyse(std::move(log));
    for (const timeline::Device& device : analysis.devices) {
        const timeline::Figures& figures = device.figures;
        expect(figures.busy_ms + figures.gaps.all.total_ms == figures.span_ms, "busy time and gaps add up to the span");
    }
    expect(timeline::text_report(analysis).find('\x1b') == std::string::npos, "a report cannot steer a terminal");
    expect(timeline::html_report(analysis, "the-file").find('\0') == std::string::npos, "a page is text");
    for (const std::string& json : {timeline::json_report(analysis), timeline::perfetto_trace(analysis)}) {
        expect_of_copy([&] { return read_json(file_of(json)).kind == Json::Kind::object; }, "a report is JSON");
    }
}

std::vector<Parser> timeline_parsers() { return {{"log", timeline_seeds, read_timeline_input}}; }

const bool timeline_added = add_target("timeline", timeline_parsers);

}  // namespace
}  // namespace millrace::fuzz
