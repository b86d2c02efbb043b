#include <cstdio>

#include "cli/command_line.hpp"
#include "cli/private_cluster.hpp"
#include "common/base/log.hpp"
#include "common/os/binding.hpp"
#include "common/os/kernel_files.hpp"
#include "common/os/process_setup.hpp"
#include "common/parallel/parallel.hpp"

int main(int argc, char** argv) {
    using namespace millrace;
    set_up_process();
    try {
        limit_threads(threads_under_quota(allowed_cpus().size()));
        return cli::run_command_line(argc, argv);
    } catch (const cli::Interrupted& interruption) {
        // Everything is cleaned up; a shell should still see which signal it was.
        ::signal(interruption.signal, SIG_DFL);
        ::raise(interruption.signal);
        return 128 + interruption.signal;
    } catch (const cli::ErrorWasReported& error) {
        return error.exit_status;
    } catch (const std::exception&) {
        const auto failure = protocol::Failure::current("running the command");
        std::fprintf(stderr, "%serror: %s\n", std::string(journal_prefix(LogLevel::error)).c_str(),
                     failure.message.c_str());
        return failure.fault == Fault::input ? 2 : 1;
    }
}
