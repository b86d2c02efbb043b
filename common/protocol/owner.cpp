#include "common/protocol/owner.hpp"
#include "common/base/printable.hpp"

namespace millrace::protocol {

Owner owner_of(const Failure& failure) {
    switch (failure.reason) {
        case Reason::queue_full:
        case Reason::draining:
        case Reason::disk_full:
        case Reason::store_away:
        case Reason::cannot_start:
            return Owner::moment;
        case Reason::restarted:
        case Reason::workers_lost:
        case Reason::this_host:
        case Reason::program_failed:
            return Owner::host;
        case Reason::no_such_circuit:
        case Reason::other_key:
        case Reason::failed_assert:
        case Reason::unfit_source:
        case Reason::no_such_job:
        case Reason::id_conflict:
        case Reason::forbidden:
        case Reason::cancelled:
            return Owner::job;
        case Reason::other:
            break;
    }
    switch (failure.fault) {
        case Fault::input:
        case Fault::job:
            return Owner::job;
        case Fault::memory:
        case Fault::shortage:
            return Owner::moment;
        case Fault::device:
            return Owner::device;
        case Fault::system:
            break;
    }
    return Owner::host;
}

Failure on_this_host(Failure failure) {
    if (failure.reason == Reason::other) failure.reason = Reason::this_host;
    return failure;
}

std::string public_cause(const Failure& failure) {
    if (failure.reason == Reason::failed_assert)
        return "an input fails an assert of the circuit. The job's result says which";
    if (failure.fault != Fault::input || failure.reason != Reason::other) return failure.message;
    return "an input is malformed, or does not have the circuit's signals. The job's result says where";
}

Failure as_unfit_source(const Failure& failure, const std::string& source_name) {
    return {Fault::job,
            fmt::format("{} That witness was computed by {}, so the two may not belong together: were they built from "
                        "the same circuit?",
                        failure.message, printable(source_name)),
            Reason::unfit_source};
}

}  // namespace millrace::protocol
