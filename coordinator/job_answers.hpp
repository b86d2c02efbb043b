#pragma once

#include "coordinator/connection.hpp"
#include "coordinator/store/store.hpp"

/// What requests about jobs have in common, whichever store has the job.
namespace millrace::coordinator {

/// One request's origin.
struct Asker {
    Responder respond;
    protocol::UserId user = 0;
    bool is_admin = false;
};

/// The ids that users see for the jobs of one store.
class JobIds {
public:
    explicit JobIds(std::uint64_t identity) : identity_(identity) {}

    [[nodiscard]] std::string public_id(protocol::JobId id) const { return protocol::public_job_id(identity_, id); }
    [[nodiscard]] bool could_be_ours(const std::string& public_id) const;
    /// Throws, saying why, unless this store could have given that id.
    [[nodiscard]] protocol::JobId id_of(const std::string& public_id) const;

private:
    std::uint64_t identity_;
};

/// Runs one step of a request, and answers with its error if it has one.
void answering_errors(const Responder& respond, const std::function<void()>& step);

/// The rest of a request, after a call to a store. A failure of either is the request's answer.
template <class Value>
store::Then<Value> then(const Responder& respond, std::function<void(Value)> rest) {
    return [respond, rest = std::move(rest)](std::variant<protocol::Failure, Value> answer) {
        if (const auto* failure = std::get_if<protocol::Failure>(&answer)) return respond(*failure);
        answering_errors(respond, [&] { rest(std::get<Value>(std::move(answer))); });
    };
}

void answer_with(const store::Ending& ending, const Responder& respond);

/// Another user's job is like one that has expired.
protocol::Failure no_such_job(const std::string& public_id, std::uint64_t result_lifetime_ms);
protocol::Failure cancellation(const std::string& public_id);

store::JobQuery query_of(const protocol::ListJobs& request, const Asker& asker, const JobIds& ids);
protocol::JobSummary summary_for(const Asker& asker, store::ListedJob job, const JobIds& ids);

}  // namespace millrace::coordinator
