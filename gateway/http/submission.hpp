#pragma once

#include "gateway/http/routes.hpp"

namespace millrace::http {

/// Reads the request's parameters and body as a job, and submits it. With `only`, the circuit must have that operation.
protocol::Accepted accept_job(const Call& call, std::optional<Operation> only);

}  // namespace millrace::http
