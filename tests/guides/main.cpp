// Prints a trusted_setup.txt for the guides' commands. Its secret is known.
#include "tests/support/blob_setup.hpp"

int main() { fmt::print("{}", millrace::testing::blob_setup_text(millrace::Bls12381::Fr::from_u64(1234567), true)); }
