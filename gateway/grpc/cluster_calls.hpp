#pragma once

#include "gateway/grpc/caller.hpp"
#include "proving.pb.h"

/// cuzk's calls about the cluster and its keys. They throw the cluster's errors.
namespace millrace::rpc {

cuzk::v1::GetStatusResponse describe_cluster(const Caller& caller);
cuzk::v1::PreloadSrsResponse preload_key(const Caller& caller, const std::string& circuit_id);
cuzk::v1::EvictSrsResponse evict_key(const Caller& caller, const std::string& circuit_id);

}  // namespace millrace::rpc
