#include "gpu_worker/copy_requests.hpp"

namespace millrace::gpu_worker {

using namespace protocol;

SharedCopy CopyRequests::obtain(const CopyId& id, const FillCopy& fill) {
    std::unique_lock lock(mutex_);
    std::future<Answer> pending = waiting_[id].get_future();
    lock.unlock();
    link_.send(WantCopy{id});
    Answer given = pending.get();
    if (given.refusal) given.refusal->raise();

    // Made first, so that the coordinator also hears of a fill that fails.
    const std::shared_ptr<SharedCopy> held(new SharedCopy, [this, id](const SharedCopy* copy) {
        delete copy;
        link_.send(CopyReleased{id});
    });
    *held = given.fill ? fill_copy(given.file, id.node, id.bytes, fill) : map_copy(std::move(given.file), id.bytes);
    if (given.fill) link_.send(CopyFilled{id});
    return {held->bytes, held};
}

void CopyRequests::grant(const OpenCopy& order, Descriptor file) {
    answer(order.copy, {std::nullopt, std::move(file), order.fill});
}

void CopyRequests::refuse(const RefuseCopy& order) { answer(order.copy, {.refusal = order.failure}); }

void CopyRequests::answer(const CopyId& id, Answer given) {
    const std::lock_guard lock(mutex_);
    if (auto waiter = waiting_.extract(id)) waiter.mapped().set_value(std::move(given));
}

}  // namespace millrace::gpu_worker
