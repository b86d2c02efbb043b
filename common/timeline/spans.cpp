#include "common/timeline/spans.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

namespace millrace::timeline {
namespace {

struct Edge {
    Stage stage;
    Word label, device, worker;
    Millis ms;
    bool is_end;
    Word circuit;

    [[nodiscard]] auto track() const { return std::tie(stage, label, device, worker); }
    [[nodiscard]] auto order() const { return std::tie(stage, label, device, worker, ms, is_end); }
};

/// Pairs the edges of one task, and returns those that are left over.
std::vector<Edge> pair_edges(std::vector<Edge>& edges, std::uint32_t task, Spans& spans) {
    std::sort(edges.begin(), edges.end(),
              [](const Edge& left, const Edge& right) { return left.order() < right.order(); });
    std::vector<Edge> single;
    std::optional<Edge> open;
    for (std::size_t i = 0; i < edges.size(); ++i) {
        if (open && open->track() != edges[i].track()) single.push_back(*std::exchange(open, std::nullopt));
        // Within a millisecond, an end closes what is open before a start opens the next.
        if (open && !edges[i].is_end) {
            std::size_t end = i + 1;
            const auto coincides = [&] {
                return end < edges.size() && edges[end].track() == edges[i].track() && edges[end].ms == edges[i].ms;
            };
            while (coincides() && !edges[end].is_end) ++end;
            if (coincides()) std::swap(edges[i], edges[end]);
        }
        const Edge& edge = edges[i];
        if (!edge.is_end) {
            if (open) single.push_back(*open);
            open = edge;
        } else if (open) {
            spans.complete.push_back({{open->ms, edge.ms}, task, edge.device, edge.label, edge.stage, edge.circuit});
            open.reset();
        } else {
            single.push_back(edge);
        }
    }
    if (open) single.push_back(*open);
    return single;
}

/// Uploads and kernels of one partition may really start twice in a millisecond.
void drop_repeats(std::span<const Event*>& events, Spans& spans) {
    const auto said = [](const Event* event) {
        return std::tie(event->ms, event->kind, event->device, event->worker, event->label);
    };
    std::sort(events.begin(), events.end(),
              [&](const Event* left, const Event* right) { return said(left) < said(right); });
    const auto kept = std::unique(events.begin(), events.end(), [&](const Event* left, const Event* right) {
        return left->kind <= EventKind::gpu_end && said(left) == said(right);
    });
    spans.repeated_lines += events.end() - kept;
    events = events.first(kept - events.begin());
}

void pair_task(std::span<const Event*> events, std::uint32_t task, std::vector<Edge>& edges, Spans& spans) {
    drop_repeats(events, spans);
    edges.clear();
    for (const Event* event : events) {
        for (const StageEvents& each : stage_events) {
            if (event->kind != each.start && event->kind != each.end) continue;
            edges.push_back({each.stage, event->label, each.by_worker ? event->device : 0,
                             each.by_worker ? event->worker : 0, event->ms, event->kind == each.end, event->circuit});
        }
    }
    const std::size_t first = spans.complete.size();
    std::vector<Edge> single = pair_edges(edges, task, spans);
    // Only one of the two lines may name the worker.
    if (std::any_of(single.begin(), single.end(), [](const Edge& edge) { return edge.worker == 0; })) {
        for (Edge& edge : single) edge.worker = 0;
        single = pair_edges(single, task, spans);
    }
    const bool failed = std::any_of(events.begin(), events.end(),
                                    [](const Event* event) { return event->kind == EventKind::gpu_failed; });
    const bool started = std::any_of(events.begin(), events.end(), [](const Event* event) {
        return event->kind == EventKind::gpu_start || event->kind == EventKind::gpu_end;
    });
    for (const Edge& edge : single) {
        // Millrace writes GPU_START late, so of a partition that died with its worker there is only the pickup.
        const bool died = edge.stage == Stage::pickup && !started && !failed;
        if (!died && !stage_events[static_cast<std::size_t>(edge.stage)].needs_both) continue;
        (edge.is_end ? spans.without_start : spans.without_end)
            .push_back({{edge.ms, edge.ms}, task, edge.device, edge.label, died ? Stage::device : edge.stage});
    }
    std::sort(spans.complete.begin() + first, spans.complete.end(), [](const Span& left, const Span& right) {
        return std::tie(left.stage, left.period.begin_ms) < std::tie(right.stage, right.period.begin_ms);
    });
}

}  // namespace

const Span* Spans::latest(std::uint32_t task, Stage stage, Millis ms) const {
    const auto after = std::partition_point(complete.begin(), complete.end(), [&](const Span& span) {
        return std::tie(span.task, span.stage, span.period.begin_ms) <= std::tie(task, stage, ms);
    });
    if (after == complete.begin() || after[-1].task != task || after[-1].stage != stage) return nullptr;
    return &after[-1];
}

Spans find_spans(const Log& log) {
    std::vector<std::size_t> firsts(log.tasks.size() + 1);
    for (const Event& event : log.events) ++firsts[event.task];
    std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
    std::vector<const Event*> by_task(log.events.size());
    for (const Event& event : log.events) by_task[--firsts[event.task]] = &event;

    Spans spans;
    spans.complete.reserve(log.events.size());
    std::vector<Edge> edges;
    for (std::uint32_t task = 0; task < log.tasks.size(); ++task) {
        pair_task(std::span(by_task).subspan(firsts[task], firsts[task + 1] - firsts[task]), task, edges, spans);
    }
    return spans;
}

}  // namespace millrace::timeline
