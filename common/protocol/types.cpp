#include "common/protocol/types.hpp"

#include <algorithm>
#include <new>
#include <system_error>

namespace millrace::protocol {

std::string public_job_id(Epoch epoch, JobId job) {
    return fmt::format("{:0{}x}-{}", epoch >> (64 - 4 * epoch_digits), epoch_digits, job);
}

void add_timing(std::vector<Timing>& timings, const Timing& timing) {
    const auto same =
        std::find_if(timings.begin(), timings.end(), [&](const Timing& other) { return other.name == timing.name; });
    if (same == timings.end()) {
        timings.push_back(timing);
    } else {
        same->ms += timing.ms;
    }
}

Failure Failure::current(std::string_view activity) {
    try {
        throw;
    } catch (const Refusal& refusal) {
        return {refusal.fault(), refusal.what(), refusal.reason()};
    } catch (const Error& error) {
        return {error.fault(), error.what()};
    } catch (const std::bad_alloc&) {
        return {Fault::memory, fmt::format("out of memory while {}", activity)};
    } catch (const std::exception& error) {
        // A thread that cannot get its stack fails with EAGAIN, which oneTBB passes on as text only.
        const std::string_view text = error.what();
        const std::string no_stack = std::make_error_code(std::errc::resource_unavailable_try_again).message();
        if (text.find(no_stack) != std::string_view::npos) {
            return {Fault::memory, fmt::format("out of memory or threads while {} ({})", activity, text)};
        }
        return {Fault::system, fmt::format("failed while {}: {}", activity, text)};
    }
}

}  // namespace millrace::protocol
