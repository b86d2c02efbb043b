#include "synth_worker/witness/confinement.hpp"

#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <filesystem>
#include "common/os/descriptor.hpp"
#include "synth_worker/witness/wasm/instance.hpp"

namespace millrace::witness {
namespace {

void require_filter(int status) {
    if (status == 0) return;
    errno = -status;
    fail_with_errno(Fault::system, "confine", "a circuit's code with seccomp");
}

}  // namespace

Confinement::Confinement() : filter_(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release) {
    if (!filter_) throw std::bad_alloc();
    // Cache the stack's address now, since finding it reads /proc.
    wasm::lowest_stack_address();

    const auto allow = [this](int call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
        require_filter(
            seccomp_rule_add_array(filter_.get(), SCMP_ACT_ALLOW, call, conditions.size(), conditions.begin()));
    };
    for (const int call : {SCMP_SYS(write),
                           SCMP_SYS(pwrite64),
                           SCMP_SYS(fstat),
                           SCMP_SYS(close),
                           SCMP_SYS(brk),
                           SCMP_SYS(munmap),
                           SCMP_SYS(mremap),
                           SCMP_SYS(futex),
                           SCMP_SYS(clock_gettime),
                           SCMP_SYS(sched_yield),
                           SCMP_SYS(sched_getaffinity),
                           SCMP_SYS(getpid),
                           SCMP_SYS(gettid),
                           SCMP_SYS(rseq),
                           SCMP_SYS(set_robust_list),
                           SCMP_SYS(rt_sigaction),
                           SCMP_SYS(rt_sigprocmask),
                           SCMP_SYS(rt_sigreturn),
                           SCMP_SYS(sigaltstack),
                           SCMP_SYS(restart_syscall),
                           SCMP_SYS(exit),
                           SCMP_SYS(exit_group)}) {
        allow(call);
    }
    for (const int call : {SCMP_SYS(mmap), SCMP_SYS(mprotect)}) allow(call, {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}});
    allow(SCMP_SYS(madvise), {{2, SCMP_CMP_LT, MADV_HWPOISON, 0}});

    // The time limit needs a thread. A filter cannot read clone3's flags, but glibc falls back on clone.
    allow(SCMP_SYS(clone), {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
    require_filter(seccomp_rule_add(filter_.get(), SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0));

    require_filter(seccomp_attr_set(filter_.get(), SCMP_FLTATR_CTL_TSYNC, 1));
    require_filter(seccomp_attr_set(filter_.get(), SCMP_FLTATR_API_SYSRAWRC, 1));
    // Kernels before 5.16 would otherwise slow the process against speculation, and it holds nobody else's secrets.
    seccomp_attr_set(filter_.get(), SCMP_FLTATR_CTL_SSB, 1);
}

void Confinement::enter(const std::vector<int>& kept) const {
    std::vector<int> open;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
        open.push_back(std::stoi(entry.path().filename()));
    for (const int number : open) {
        if (std::find(kept.begin(), kept.end(), number) == kept.end()) ::close(number);
    }
    require_filter(seccomp_load(filter_.get()));
}

}  // namespace millrace::witness
