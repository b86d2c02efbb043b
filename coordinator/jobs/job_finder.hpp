#pragma once

#include <deque>

#include "coordinator/store/store.hpp"

namespace millrace::coordinator {

/// Looks jobs up in a store, in order and a few at a time, since each answer brings a whole result into memory.
class JobFinder {
public:
    using Then = store::Then<std::optional<store::FoundJob>>;

    static constexpr unsigned max_at_once = 4;

    explicit JobFinder(store::JobStore& store) : store_(store) {}

    void find(protocol::JobId job, Then then);

private:
    void ask_store();

    store::JobStore& store_;
    std::deque<std::pair<protocol::JobId, Then>> waiting_;
    unsigned asked_ = 0;
    bool is_asking_ = false;
};

}  // namespace millrace::coordinator
