#include "common/os/truncation_guard.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>

#include "common/os/page.hpp"

namespace millrace {

/// Slots are reused but never freed, so the handler walks their list without a lock.
struct TruncationGuard::Slot {
    std::atomic<std::uintptr_t> begin = 0;  ///< Zero while the slot is free. Set last, cleared first.
    std::atomic<std::uintptr_t> end = 0;
    std::atomic<bool> tripped = false;
    std::atomic<int> protection = PROT_READ;
    Slot* next = nullptr;
};

namespace {

std::atomic<TruncationGuard::Slot*> first_slot = nullptr;
std::mutex claim_mutex;
struct sigaction previous_action;

bool replace_with_zeros(std::uintptr_t address) {
    for (auto* slot = first_slot.load(); slot != nullptr; slot = slot->next) {
        const std::uintptr_t begin = slot->begin;
        const std::uintptr_t end = slot->end;
        // The second read of `begin` rules out a pair from two uses of the slot.
        if (begin == 0 || address < begin || address >= end || slot->begin != begin) continue;
        slot->tripped = true;
        const std::uintptr_t page = address / page_bytes * page_bytes;
        return mmap(reinterpret_cast<void*>(page), end - page, slot->protection,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}

void on_bus_error(int signal, siginfo_t* info, void*) {
    const int saved_errno = errno;
    const bool from_an_access = info->si_code > 0;
    if (!from_an_access || !replace_with_zeros(reinterpret_cast<std::uintptr_t>(info->si_addr))) {
        sigaction(signal, &previous_action, nullptr);
        if (!from_an_access) raise(signal);  // A faulting access raises the signal again by itself.
    }
    errno = saved_errno;
}

void install_handler() {
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &previous_action);
}

}  // namespace

TruncationGuard::TruncationGuard(std::span<const std::byte> mapping, bool is_writable) {
    const std::lock_guard lock(claim_mutex);
    slot_ = first_slot;
    if (slot_ == nullptr) install_handler();
    while (slot_ != nullptr && slot_->begin != 0) slot_ = slot_->next;
    if (slot_ == nullptr) {
        slot_ = new Slot{.next = first_slot};
        first_slot = slot_;
    }
    const auto begin = reinterpret_cast<std::uintptr_t>(mapping.data());
    slot_->tripped = false;
    slot_->protection = is_writable ? PROT_READ | PROT_WRITE : PROT_READ;
    slot_->end = begin + mapping.size();
    slot_->begin = begin;
}

TruncationGuard::~TruncationGuard() { slot_->begin = 0; }

bool TruncationGuard::tripped() const { return slot_->tripped; }

}  // namespace millrace
