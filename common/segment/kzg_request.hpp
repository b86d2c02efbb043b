#pragma once

#include <string_view>

#include "common/algebra/bigint.hpp"
#include "common/circuit/kzg_parts.hpp"
#include "common/circuit/shape.hpp"
#include "common/segment/checking.hpp"

namespace millrace {

/// What is to be done with a batch's polynomials.
struct KzgRequest {
    /// Commitments alone.
    KzgRequest(Checking checking = Checking::by_default) : checking(checking) {}  // NOLINT(google-explicit-constructor)

    /// Only commitments alone can go unchecked.
    Checking checking;
    KzgParts parts;
    /// Where an opening is.
    Scalar point{};
};

/// Throws `Fault::input`, saying what is missing, unless the setup can serve the request.
void check_request(const KzgRequest& request, const KzgShape& setup, std::string_view setup_name);

/// Reads 0x and 64 hex digits, or a decimal number. `name` is for the `Fault::input`.
Scalar parse_opening_point(std::string_view text, std::string_view name);

}  // namespace millrace
