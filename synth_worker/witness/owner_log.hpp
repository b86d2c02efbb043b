#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "common/base/printable.hpp"

namespace millrace::witness {

/// Text that only a job's owner may see. If it grows long, only its beginning and its end are kept.
class OwnerLog {
public:
    static constexpr std::size_t max_line_bytes = 2048, head_bytes = 32768, tail_bytes = 16384;

    /// Continues the current line. A line break ends it, and what is past its limit is dropped.
    void write(std::string_view text) {
        for (const char character : text) {
            if (character == '\n') {
                end_line();
            } else if (line_.size() < max_line_bytes) {
                line_ += character;
            }
        }
    }

    [[nodiscard]] bool in_a_line() const { return !line_.empty(); }

    /// Whole lines, with control characters escaped.
    std::string finish() {
        if (in_a_line()) end_line();
        std::string text = head_;
        if (dropped_lines_ != 0) text += fmt::format("({} lines are left out)\n", dropped_lines_);
        for (const std::string& line : tail_) text += line;
        return text;
    }

private:
    void end_line() {
        std::string line = printable(line_) + '\n';
        line_.clear();
        if (head_.size() < head_bytes) {
            head_ += line;
            return;
        }
        kept_tail_bytes_ += line.size();
        tail_.push_back(std::move(line));
        for (; kept_tail_bytes_ > tail_bytes; ++dropped_lines_) {
            kept_tail_bytes_ -= tail_.front().size();
            tail_.pop_front();
        }
    }

    std::string line_, head_;
    std::deque<std::string> tail_;
    std::size_t kept_tail_bytes_ = 0, dropped_lines_ = 0;
};

}  // namespace millrace::witness
