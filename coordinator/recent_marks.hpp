#pragma once

#include <algorithm>
#include <deque>
#include <string>

#include "common/base/units.hpp"

namespace millrace::coordinator {

/// The latest `TIMELINE` lines of all processes, in the order of their arrival.
class RecentMarks {
public:
    explicit RecentMarks(std::size_t max_bytes = 8 * mebibyte) : max_bytes_(max_bytes) {}

    void add(std::string line) {
        bytes_ += line.size() + 1;
        lines_.push_back(std::move(line));
        ++count_;
        for (; bytes_ > max_bytes_; lines_.pop_front()) bytes_ -= lines_.front().size() + 1;
    }

    /// The number of lines ever added.
    [[nodiscard]] std::uint64_t count() const { return count_; }

    /// The lines still held, leaving out the first `skipped` lines ever added.
    [[nodiscard]] std::string text(std::uint64_t skipped) const {
        const std::size_t wanted = std::min<std::uint64_t>(lines_.size(), count_ - std::min(skipped, count_));
        std::string text;
        for (auto line = lines_.end() - wanted; line != lines_.end(); ++line) (text += *line) += '\n';
        return text;
    }

private:
    std::uint64_t count_ = 0;
    std::size_t max_bytes_, bytes_ = 0;
    std::deque<std::string> lines_;
};

}  // namespace millrace::coordinator
