#include "coordinator/jobs/job_table.hpp"
#include "common/base/check.hpp"

namespace millrace::coordinator {

using namespace protocol;

JobRecord* JobTable::find(JobId id) {
    const auto found = records_.find(id);
    return found == records_.end() ? nullptr : &found->second;
}

JobRecord* JobTable::find_unfinished(JobId id) {
    JobRecord* job = find(id);
    return job != nullptr && !job->ending ? job : nullptr;
}

JobRecord* JobTable::find_own(JobId id) {
    JobRecord* job = find(id);
    return job != nullptr && job->origin != JobOrigin::claim && job->origin != JobOrigin::sample ? job : nullptr;
}

JobRecord& JobTable::add(JobRecord record) {
    const auto [entry, is_new] = records_.emplace(record.id, std::move(record));
    MILLRACE_CHECK(is_new);
    return entry->second;
}

}  // namespace millrace::coordinator
