#pragma once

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
        for (; bytes_ > max_bytes_; lines_.pop_front()) bytes_ -= lines_.front().size() + 1;
    }

    [[nodiscard]] std::string text() const {
        std::string text;
        text.reserve(bytes_);
        for (const std::string& line : lines_) (text += line) += '\n';
        return text;
    }

private:
    std::size_t max_bytes_, bytes_ = 0;
    std::deque<std::string> lines_;
};

}  // namespace millrace::coordinator
