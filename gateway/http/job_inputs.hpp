#pragma once

#include "client/client.hpp"
#include "gateway/http/routes.hpp"

namespace millrace::http {

struct PolynomialTerms {
    std::optional<std::uint64_t> length;
    Checking checking = Checking::by_default;
};

/// A request's body, as the coordinator takes it.
struct JobInputs {
    std::vector<client::Input> inputs;
    /// As in `protocol::Submit`.
    std::string key_sha256;
    /// What a Filecoin request asks for.
    std::optional<protocol::Priority> priority;
    /// Held if the inputs are large and in memory.
    std::unique_lock<std::mutex> turn;
};

/// Reads the body as what the circuit takes: witnesses, polynomials or Filecoin's payloads. With no circuit, as
/// witnesses.
JobInputs receive_inputs(const Call& call, Upload& upload, const std::optional<protocol::CircuitStatus>& circuit,
                         const PolynomialTerms& terms);

}  // namespace millrace::http
