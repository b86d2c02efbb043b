#include "coordinator/jobs/job_ids.hpp"

#include <charconv>
#include "common/base/printable.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;

/// The number in a public id, whatever its cluster.
std::optional<std::int64_t> number_in(const std::string& public_id) {
    if (public_id.find_first_not_of("0123456789abcdef") != epoch_digits || public_id[epoch_digits] != '-') return {};
    std::int64_t id = 0;
    const char* const end = public_id.data() + public_id.size();
    const auto parsed = std::from_chars(public_id.data() + epoch_digits + 1, end, id);
    return parsed.ec == std::errc{} && parsed.ptr == end && id > 0 ? std::optional(id) : std::nullopt;
}

}  // namespace

bool JobIds::could_be_ours(const std::string& public_id) const {
    return public_id.compare(0, epoch_digits, this->public_id(1), 0, epoch_digits) == 0;
}

JobId JobIds::id_of(const std::string& public_id) const {
    const auto id = number_in(public_id);
    if (!id) {
        refuse(Fault::input, Reason::no_such_job,
               "there is no job '{}'. A job's id is what `millrace submit` printed, such as {}", printable(public_id),
               this->public_id(1));
    }
    if (!could_be_ours(public_id)) {
        refuse(Fault::job, Reason::no_such_job, "there is no job {}: it is from another cluster. Check MILLRACE_DIR",
               public_id);
    }
    return *id;
}

Failure no_such_job(const std::string& public_id, std::uint64_t result_lifetime_ms) {
    return {Fault::job,
            fmt::format("you have no job {}. A result is kept for {:.4g} hours after its job ends", public_id,
                        result_lifetime_ms / 3.6e6),
            Reason::no_such_job};
}

}  // namespace millrace::coordinator
