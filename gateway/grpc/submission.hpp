#pragma once

#include "client/client.hpp"
#include "common/filecoin/shape.hpp"

namespace cuzk::v1 {
class SubmitProofRequest;
}

namespace millrace::rpc {

/// A request whose payloads have been checked and turned into a job's inputs, so that its message can be freed.
struct Submission {
    filecoin::Shape shape;
    std::optional<protocol::Priority> priority;
    std::vector<client::Input> inputs;
    /// A digest of the request's id and the inputs. It is empty if the request has no id.
    std::string identity;

    /// Whatever is wrong with the request is a `Fault::input`.
    static Submission read(const cuzk::v1::SubmitProofRequest& message);
};

}  // namespace millrace::rpc
