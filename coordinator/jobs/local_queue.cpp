#include "coordinator/jobs/local_queue.hpp"

#include <set>
#include "common/base/log.hpp"
#include "common/os/service_manager.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::coordinator {
namespace {

using namespace scheduler;

/// The inputs themselves are not compared with their checksums until they are scheduled.
bool is_intact(const store::StoredJob& job, const std::vector<Blinding>& blindings) {
    const std::size_t partitions = job.input_names.size();
    if (!blindings.empty() && blindings.size() != partitions) return false;
    return job.input_checksums.empty() || (job.input_checksums.size() == partitions + 1 &&
                                           job.input_checksums.back() == store::InputFolder::checksum(blindings));
}

}  // namespace

void LocalQueue::restore(const std::vector<store::StoredJob>& jobs, const CircuitRegistry::Losses& lost_circuits) {
    std::set<std::string> kept_inputs;
    for (const store::StoredJob& job : jobs) {
        kept_inputs.insert(job.inputs_name);
        const auto give_up = [&](Failure failure) {
            log_info("job {} failed: {}", jobs_.public_id(job.id), failure.message);
            ++host_.ended_earlier.failed;
            jobs_.add({.id = job.id, .user = job.user, .inputs_name = job.inputs_name}).ending = {
                .outcome = std::move(failure), .ended_ms = store::unix_now_ms()};
            store_ending(job.id);
        };
        if (job.origin != JobOrigin::submitted) {
            give_up(
                {Fault::system,
                 "the coordinator restarted, and the job's partitions were only in its memory. Produce the job again",
                 Reason::restarted});
        } else if (!circuits_.all().contains(job.circuit)) {
            const Failure unknown{
                Fault::system,
                fmt::format("circuit '{}' could not be stored. Add it, and submit the job again", job.circuit_name)};
            give_up(lost_circuits.contains(job.circuit) ? lost_circuits.at(job.circuit) : unknown);
        } else if (const auto blindings = host_.state->inputs.blindings(job.inputs_name); is_intact(job, blindings)) {
            runner_.start(job, blindings);
        } else {
            give_up({Fault::system, "the job's r and s, or its checksums, were damaged on disk. Submit the job again"});
        }
    }
    host_.state->inputs.erase_all_but(kept_inputs);
}

void LocalQueue::add_job(store::StoredJob job, store::Then<store::Admitted> then) {
    const auto inputs = std::exchange(job.inputs, nullptr);
    if (!host_.state || job.origin != JobOrigin::submitted) {
        std::vector<SharedDescriptor> open_inputs;
        open_inputs.reserve(inputs->files.size());
        for (const MappedFile& input : inputs->files) open_inputs.push_back(share(input.descriptor().duplicate()));
        return store_and_start(job, inputs->blindings, open_inputs, then);
    }
    host_.loop.in_background([this, job, inputs, then]() mutable -> EventLoop::Callback {
        try {
            job.input_checksums = store::InputFolder::checksums(inputs->files, inputs->blindings);
            job.inputs_name = host_.state->inputs.put(inputs->files, inputs->blindings);
            return [this, job, blindings = inputs->blindings, then] { store_and_start(job, blindings, {}, then); };
        } catch (const std::exception&) {
            return [then, failure = Failure::current("storing a client's files")] { then(failure); };
        }
    });
}

void LocalQueue::store_and_start(const store::StoredJob& job, const std::vector<Blinding>& blindings,
                                 const std::vector<SharedDescriptor>& open_inputs,
                                 const store::Then<store::Admitted>& then) {
    host_.store->add_job(job, [this, job = job, blindings, open_inputs, then](const auto& answer) mutable {
        if (const auto* admitted = std::get_if<store::Admitted>(&answer); admitted != nullptr && admitted->is_new) {
            job.id = admitted->id;
            runner_.start(job, blindings, open_inputs);
        } else {
            erase_inputs(job.inputs_name);
        }
        then(answer);
    });
}

void LocalQueue::end_job(JobId job, store::Ending ending, store::Then<store::Nothing> then) {
    if (jobs_.find_own(job) != nullptr) driver_.feed(JobCancelled{job, std::get<Failure>(ending.outcome)});
    host_.store->flush(then);
}

void LocalQueue::find_job(JobId job, store::Then<std::optional<store::FoundJob>> then) {
    const JobRecord* record = jobs_.find_own(job);
    if (record == nullptr) return host_.store->find_job(job, then);
    then(store::FoundJob{record->user, record->ending_refused ? record->ending : std::nullopt});
}

void LocalQueue::list_jobs(store::JobQuery query, store::Then<std::vector<store::ListedJob>> then) {
    // So that a cancellation and a poll never wait for the disk.
    if (const JobRecord* job = query.only ? jobs_.find_own(*query.only) : nullptr; job != nullptr && !job->ending) {
        std::vector<store::ListedJob> listed;
        if (query.limit > 0 && query.user.value_or(job->user) == job->user)
            add_progress(listed.emplace_back(store::ListedJob{job->id, job->summary}));
        return then(std::move(listed));
    }
    host_.store->list_jobs(query, [this, then](auto answer) {
        if (auto* listed = std::get_if<std::vector<store::ListedJob>>(&answer)) {
            for (store::ListedJob& job : *listed) add_progress(job);
        }
        then(std::move(answer));
    });
}

/// Adds what the store does not know.
void LocalQueue::add_progress(store::ListedJob& listed) {
    JobSummary& summary = listed.summary;
    const JobRecord* job = jobs_.find(listed.id);
    listed.is_running = true;
    if (job != nullptr && job->ending_refused) {
        summary.ended_ms = job->ending->ended_ms;
        if (job->failure() != nullptr) summary.failure = *job->failure();
        if (const auto* result = std::get_if<JobResult>(&job->ending->outcome))
            summary.result_bytes = encode(Reply{*result}).size();
    } else if (job != nullptr && !job->ending) {
        const Progress progress = driver_.scheduler().progress(job->id);
        const std::string& preparation = circuits_.all().at(job->circuit).stage;
        summary.proved = progress.proved;
        listed.stage = preparation.empty() ? progress.stage : preparation;
        listed.is_running = summary.proved > 0 || driver_.scheduler().is_in_hand(job->id);
    }
}

/// Its answer also shows that the event loop and the store's thread are both making progress.
void LocalQueue::expire(std::uint64_t lifetime_ms, store::Then<std::uint64_t> then) {
    host_.store->expire(lifetime_ms, [then](const auto& answer) {
        notify_service_manager("WATCHDOG=1");
        then(answer);
    });
}

void LocalQueue::tick() {
    for (const JobId id : std::exchange(endings_to_retry_, {})) store_ending(id);
}

void LocalQueue::execute(const JobEnded& command) {
    if (jobs_.find_own(command.job) != nullptr) store_ending(command.job);
}

void LocalQueue::execute(const PartitionProved& command) {
    if (!host_.state) return;
    // A failed write is harmless: the ending stores the partition too, and an earlier restart proves it again.
    host_.store->put_partition(command.job, command.partition, command.result, [](const auto&) {});
}

/// If the store refuses an ending, clients still get it, and the write is retried until it succeeds.
void LocalQueue::store_ending(JobId id) {
    host_.store->end_job(id, *jobs_.at(id).ending, [this, id](const auto& answer) {
        JobRecord& job = jobs_.at(id);
        on_ended_(id, job.user, *job.ending);
        if (const auto* failure = std::get_if<Failure>(&answer)) {
            if (host_.store_error.empty()) log_warning("results are in memory only for now: {}", failure->message);
            host_.store_error = failure->message;
            refused_endings_ += std::exchange(job.ending_refused, true) ? 0 : 1;
            endings_to_retry_.push_back(id);
            return;
        }
        if (job.ending_refused && --refused_endings_ == 0) {
            log_info("every result is on disk again");
            host_.store_error.clear();
        }
        erase_inputs(job.inputs_name);
        jobs_.erase(id);
    });
}

void LocalQueue::erase_inputs(const std::string& inputs_name) {
    if (inputs_name.empty()) return;
    ++erasures_;
    host_.loop.in_background([this, inputs_name] {
        host_.state->inputs.erase(inputs_name);
        return [this] { --erasures_; };
    });
}

}  // namespace millrace::coordinator
