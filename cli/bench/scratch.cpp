#include "cli/bench/scratch.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <thread>

#include "common/base/printable.hpp"
#include "common/os/child_process.hpp"
#include "common/os/random_bytes.hpp"

namespace millrace {
namespace {

[[noreturn]] void remove_when_closed(int lifeline, const std::filesystem::path& folder) {
    setsid();  // Out of reach of the signals that a terminal sends.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) signal(number, SIG_IGN);
    dup2(lifeline, STDIN_FILENO);
    close_range(STDOUT_FILENO, ~0U, 0);
    char byte = 0;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) {
    }
    // Provers that are dying with their parent may still add a file.
    for (int attempt = 0; attempt < 50; ++attempt) {
        std::error_code error;
        std::filesystem::remove_all(folder, error);
        if (!error) break;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    _exit(0);
}

}  // namespace

Scratch::Scratch() {
    std::error_code error;
    const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
    if (error) fail(Fault::input, "cannot use the temporary directory (TMPDIR): {}", error.message());
    path_ = std::filesystem::absolute(parent) / ("millrace-bench-" + random_token().substr(0, 16));

    Pipe pipe = Pipe::create();
    remover_ = fork();
    if (remover_ < 0) fail_with_errno(Fault::system, "start", "a process");
    if (remover_ == 0) {
        pipe.write_end.reset();
        remove_when_closed(pipe.read_end.get(), path_);
    }
    lifeline_ = std::move(pipe.write_end);
    if (mkdir(path_.c_str(), S_IRWXU) != 0) fail_with_errno(Fault::system, "create", printable(path_.string()));
}

Scratch::~Scratch() {
    lifeline_.reset();
    waitpid(remover_, nullptr, 0);
}

}  // namespace millrace
