#pragma once

/// Clients must not take the descriptors that jobs need. A new descriptor has the lowest free number, so that number
/// tells how many are in use.
namespace millrace {

enum class Descriptors : unsigned char {
    plenty,
    /// Three quarters of the limit are in use. No client may now keep one while it waits.
    scarce,
    /// Seven eighths of the limit are in use. The rest are for jobs, so no client is accepted.
    reserved,
};

Descriptors descriptors_at(int number);
/// The level that the next descriptor to be opened would be at.
Descriptors descriptors_now();

}  // namespace millrace
