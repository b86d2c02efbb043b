#include "coordinator/host.hpp"

#include "common/base/log.hpp"
#include "common/os/host_memory.hpp"
#include "common/os/random_bytes.hpp"
#include "common/segment/layout.hpp"
#include "common/timeline/mark.hpp"
#include "coordinator/store/sqlite/sqlite_store.hpp"

namespace millrace::coordinator {
namespace {

using namespace scheduler;

Settings settings_of(const Launch& launch) {
    if (launch.segment_bytes < min_segment_bytes) fail(Fault::input, "no usable segment size was given");
    return {.budget_bytes = launch.budget_bytes != 0 ? launch.budget_bytes : default_budget_bytes(),
            .segment_bytes = launch.segment_bytes,
            .packed = launch.packed,
            .precompute = launch.precompute,
            .synthesis_slots = launch.synthesis_slots,
            .spare_synthesiser = launch.spare_synthesiser,
            .timeline = !launch.address.is_private(),
            .huge_pages = launch.huge_pages,
            .waits_for_host = !launch.address.is_private()};
}

Epoch new_epoch(std::uint64_t identity) {
    constexpr Epoch own_bits = ~Epoch{0} >> 4 * epoch_digits;
    return (identity & ~own_bits) | (random_value<Epoch>() & own_bits);
}

}  // namespace

Host::Host(EventLoop& event_loop, const Launch& launch)
    : loop(event_loop),
      address(launch.address),
      config(parse_config(launch.config_yaml, "the configuration")),
      limits(address.is_private() ? Limits() : Limits(config)),
      settings(settings_of(launch)),
      state(address.is_private() ? nullptr
                                 : std::make_unique<StateFolder>(std::filesystem::path(address.text()) / "state")),
      store(store::open_sqlite_store(
          state ? std::optional(state->database_path) : std::nullopt,
          [this](EventLoop::Callback callback) { loop.post(std::move(callback)); }, state && state->has_files())),
      snapshot(store->load()),
      epoch(new_epoch(snapshot.identity)),
      events(snapshot.events.begin(), snapshot.events.end()),
      ended_earlier(snapshot.ended) {}

std::uint64_t Host::result_lifetime_ms() const {
    // A private cluster's results take memory, and its one client waits for each.
    constexpr std::uint64_t private_ms = 10 * 60 * 1000;
    return state ? config.keep_results_ms : private_ms;
}

std::shared_ptr<void> Host::token(EventLoop::Callback then) {
    return {nullptr, [this, then = std::move(then)](void*) { loop.post(then); }};
}

void Host::prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part,
                   EventLoop::Lane lane) {
    // A private cluster neither hashes nor copies, so nothing is slow there.
    if (!state) return slow_part()();
    loop.in_background(
        [respond, slow_part]() -> EventLoop::Callback {
            try {
                return [respond, rest = slow_part()] { answering_errors(respond, rest); };
            } catch (const std::exception&) {
                return [respond, failure = Failure::current("reading a client's files")] { respond(failure); };
            }
        },
        lane);
}

void Host::record(ClusterEvent::Kind kind, std::string text) {
    const bool is_trouble = kind == ClusterEvent::Kind::death || kind == ClusterEvent::Kind::fault;
    log_line(is_trouble ? LogLevel::warning : LogLevel::info, text);
    if (!state) return;
    events.push_back({store::unix_now_ms(), kind, std::move(text)});
    if (events.size() > store::kept_events) events.pop_front();
    // If the disk is full, the event is still in the log and in memory.
    store->add_event(events.back(), [](const auto&) {});
}

void Host::mark(std::string_view event, std::optional<JobId> job, const std::string& details) {
    if (settings.timeline)
        marks.add(timeline::mark(event, job ? public_job_id(epoch, *job) : timeline::no_job, details));
}

}  // namespace millrace::coordinator
