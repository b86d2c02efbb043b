#pragma once

#include <algorithm>
#include <any>
#include <deque>
#include <future>
#include <memory>
#include "common/protocol/types.hpp"

namespace millrace::gpu_worker {

/// Leads from the partition that sums another's witness to that other, whose order comes later. For one thread.
class UpcomingSums {
public:
    std::shared_ptr<std::promise<std::any>> expect(const protocol::TaskId& task) {
        // A partition may go to another worker instead, or be cancelled.
        constexpr std::size_t remembered = 256;
        if (sums_.size() == remembered) sums_.pop_front();
        auto promise = std::make_shared<std::promise<std::any>>();
        sums_.emplace_back(task, promise->get_future());
        return promise;
    }

    /// Not valid if none are expected. They are given out once, so that a second attempt owes nothing to the first.
    std::shared_future<std::any> take(const protocol::TaskId& task) {
        std::shared_future<std::any> found;
        std::erase_if(sums_, [&](const auto& entry) {
            if (entry.first == task) found = entry.second;
            return entry.first == task;
        });
        return found;
    }

private:
    std::deque<std::pair<protocol::TaskId, std::shared_future<std::any>>> sums_;
};

}  // namespace millrace::gpu_worker
