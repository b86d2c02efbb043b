#pragma once

#include <memory>
#include <vector>

namespace millrace::witness {

/// A seccomp filter for a process that runs a module's translated code. Should that code escape its checks, it can
/// compute, take memory and write to the files that are open. It can open nothing, and reach no other process.
class Confinement {
public:
    /// Construct it on the thread that will run the code, or from which that process will be forked.
    Confinement();

    /// Confines every thread, irreversibly. Closes all descriptors but those in `kept`.
    void enter(const std::vector<int>& kept) const;

private:
    std::unique_ptr<void, void (*)(void*)> filter_;
};

}  // namespace millrace::witness
