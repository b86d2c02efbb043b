#pragma once

#include "common/protocol/worker_link.hpp"

namespace millrace::synth_worker {

/// A task's SYNTH_START and SYNTH_END. Its `synth_ms` leaves out the wait for a lease, which follows a witness's
/// calculation.
class SynthesisSpan {
public:
    SynthesisSpan(protocol::WorkerLink& link, const protocol::TaskId& task, std::string_view details)
        : marks_(link, task, details) {
        marks_.add("SYNTH_START", {}, started_);
    }

    void pause() { paused_ = timeline::Clock::now(); }

    void resume() {
        if (paused_) started_ += timeline::Clock::now() - *paused_;
        paused_.reset();
    }

    void end(std::string_view details) {
        resume();
        const auto ended = timeline::Clock::now();
        marks_.add("SYNTH_END",
                   fmt::format("synth_ms={},{}", timeline::mark_ms(ended) - timeline::mark_ms(started_), details),
                   ended);
    }

private:
    protocol::Marks marks_;
    timeline::Clock::time_point started_ = timeline::Clock::now();
    std::optional<timeline::Clock::time_point> paused_;
};

}  // namespace millrace::synth_worker
