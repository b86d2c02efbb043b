#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>
#include <string_view>

namespace millrace {

/// One line on standard error that is rewritten in place, and erased at the end. Silent unless that is a terminal.
class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { show(""); }

    void show(std::string_view text) {
        if (!on_terminal_ || text == shown_) return;
        shown_ = text;
        std::fprintf(stderr, "\r\033[K%s", shown_.c_str());
    }

private:
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    std::string shown_;
};

}  // namespace millrace
