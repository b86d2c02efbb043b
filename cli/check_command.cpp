#include "cli/check_command.hpp"

#include "cli/command_io.hpp"
#include "common/matrices/violation.hpp"

namespace millrace::cli {

int run_check(const CheckOptions& options) {
    const MappedFile r1cs(options.r1cs), witness(options.witness);
    const auto symbols = options.symbols ? std::make_unique<MappedFile>(*options.symbols) : nullptr;
    const auto violation = find_violation(r1cs, witness);
    print_result(violation ? fmt::format("invalid: {}\n", violation->describe(r1cs, witness, symbols.get()))
                           : "valid\n");
    return violation ? 1 : 0;
}

}  // namespace millrace::cli
