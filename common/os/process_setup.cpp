#include "common/os/process_setup.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "common/os/descriptor.hpp"

namespace millrace {
namespace {

void forbid_core_dumps() {
    const rlimit none{0, 0};
    ::setrlimit(RLIMIT_CORE, &none);
    // The limit does not bind a dump that goes to a program or a socket. Only then do we use the stronger switch,
    // because it also keeps the user's own profilers and memory meters out.
    const Descriptor pattern(::open("/proc/sys/kernel/core_pattern", O_RDONLY | O_CLOEXEC));
    char first = '|';
    if (!pattern || ::read(pattern.get(), &first, 1) != 1 || first == '|' || first == '@') ::prctl(PR_SET_DUMPABLE, 0);
}

}  // namespace

void set_up_process() {
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
        if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
    }
    forbid_core_dumps();
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &files);
    }
    // Each of glibc's arenas reserves 64 MiB of addresses, which would count against the limit.
    if (rlimit addresses{}; ::getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY) {
        ::mallopt(M_ARENA_MAX, 1);
    }
    ::signal(SIGXFSZ, SIG_IGN);
}

std::uint64_t open_file_limit() {
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

}  // namespace millrace
