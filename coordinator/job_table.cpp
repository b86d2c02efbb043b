#include "coordinator/job_table.hpp"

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

}  // namespace millrace::coordinator
