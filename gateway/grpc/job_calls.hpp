#pragma once

#include "gateway/grpc/caller.hpp"
#include "gateway/grpc/submission.hpp"
#include "proving.pb.h"

/// cuzk's calls about jobs. They throw the cluster's errors.
namespace millrace::rpc {

/// Gives the id of the job that has the submission's identity, unless it has failed or there is none: then of a new
/// one.
std::string submit(const Caller& caller, const Submission& submission);

/// A job that fails gives a reply, not an exception. With a `timeout_ms` of 0 there is no timeout.
cuzk::v1::AwaitProofResponse await_proof(const Caller& caller, const std::string& job, std::uint64_t timeout_ms);

cuzk::v1::AwaitProofResponse no_proof(cuzk::v1::AwaitProofResponse::Status status, std::string_view why);

/// Whether the job had yet to end.
bool cancel(const Caller& caller, const std::string& job);

}  // namespace millrace::rpc
