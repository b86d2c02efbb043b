#pragma once

#include "gateway/grpc/caller.hpp"
#include "gateway/grpc/submission.hpp"
#include "proving.pb.h"

/// cuzk's calls about jobs. They throw the cluster's errors.
namespace millrace::rpc {

/// Returns the id of the job with the submission's identity. If there is none, or it has failed, submits a new job.
std::string submit(const Caller& caller, const Submission& submission);

/// A job that fails gives a reply, not an exception. With a `timeout_ms` of 0 there is no timeout.
cuzk::v1::AwaitProofResponse await_proof(const Caller& caller, const std::string& job, std::uint64_t timeout_ms);

cuzk::v1::AwaitProofResponse no_proof(cuzk::v1::AwaitProofResponse::Status status, std::string_view why);

/// Returns true if the job had not yet ended.
bool cancel(const Caller& caller, const std::string& job);

}  // namespace millrace::rpc
