#include "coordinator/job_table.hpp"

#include <charconv>

#include "common/base/printable.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

/// The number in a public id, whatever its cluster.
std::optional<std::int64_t> number_in(const std::string& public_id) {
    if (public_id.find_first_not_of("0123456789abcdef") != epoch_digits || public_id[epoch_digits] != '-') return {};
    std::int64_t id = 0;
    const char* const end = public_id.data() + public_id.size();
    const auto parsed = std::from_chars(public_id.data() + epoch_digits + 1, end, id);
    return parsed.ec == std::errc{} && parsed.ptr == end && id > 0 ? std::optional(id) : std::nullopt;
}

}  // namespace

JobRecord* JobTable::find(JobId id) {
    const auto found = records_.find(id);
    return found == records_.end() ? nullptr : &found->second;
}

JobRecord* JobTable::find_unfinished(JobId id) {
    JobRecord* job = find(id);
    return job != nullptr && !job->ending ? job : nullptr;
}

JobId JobTable::id_of(const std::string& public_id) const {
    const auto id = number_in(public_id);
    if (!id) {
        refuse(Fault::input, Reason::no_such_job,
               "there is no job '{}'. A job's id is what `millrace submit` printed, such as {}", printable(public_id),
               this->public_id(1));
    }
    if (public_id.compare(0, epoch_digits, this->public_id(*id), 0, epoch_digits) != 0) {
        refuse(Fault::job, Reason::no_such_job, "there is no job {}: it is from another cluster. Check MILLRACE_DIR",
               public_id);
    }
    return *id;
}

}  // namespace millrace::coordinator
