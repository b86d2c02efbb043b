#include "coordinator/jobs/job_finder.hpp"

namespace millrace::coordinator {

void JobFinder::find(protocol::JobId job, Then then) {
    waiting_.emplace_back(job, std::move(then));
    ask_store();
}

void JobFinder::ask_store() {
    // A store may answer at once, and a long line must not then be worked off by recursion.
    if (std::exchange(is_asking_, true)) return;
    while (asked_ < max_at_once && !waiting_.empty()) {
        auto next = std::move(waiting_.front());
        waiting_.pop_front();
        ++asked_;
        store_.find_job(next.first, [this, then = std::move(next.second)](auto answer) {
            --asked_;
            // Fail all waiting look-ups now, so that they do not each wait for the database in turn.
            const auto* failure = std::get_if<protocol::Failure>(&answer);
            if (failure != nullptr && failure->reason == protocol::Reason::store_away) {
                for (const auto& other : std::exchange(waiting_, {})) other.second(*failure);
            }
            then(std::move(answer));
            ask_store();
        });
    }
    is_asking_ = false;
}

}  // namespace millrace::coordinator
