#include "gpu_worker/cpu/admission.hpp"

#include <algorithm>

namespace millrace {

Admission::Admission(unsigned cores) : cores_(cores), free_cores_(cores), workspaces_(cores), in_use_(cores) {}

Admission::Turn::Turn(Admission& admission, std::uint64_t cores)
    : admission_(admission), cores_(static_cast<unsigned>(std::clamp<std::uint64_t>(cores, 1, admission.cores_))) {
    std::unique_lock lock(admission.mutex_);
    const std::uint64_t ticket = admission.arrived_++;
    admission.changed_.wait(lock, [&] { return admission.admitted_ == ticket && admission.free_cores_ >= cores_; });
    ++admission.admitted_;
    admission.free_cores_ -= cores_;
    workspace_ = std::find(admission.in_use_.begin(), admission.in_use_.end(), false) - admission.in_use_.begin();
    admission.in_use_[workspace_] = true;
    admission.changed_.notify_all();
}

Admission::Turn::~Turn() {
    const std::lock_guard lock(admission_.mutex_);
    admission_.free_cores_ += cores_;
    admission_.in_use_[workspace_] = false;
    admission_.changed_.notify_all();
}

}  // namespace millrace
