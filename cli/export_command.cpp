#include "cli/export_command.hpp"

#include <unistd.h>

#include "cli/proof_outputs.hpp"
#include "common/proof_files/exports.hpp"

namespace millrace {
namespace {

void print_export(const std::string& text) {
    if (!write_fully(STDOUT_FILENO, std::as_bytes(std::span(text)))) {
        fail_with_errno(Fault::system, "write", "to standard output");
    }
}

}  // namespace

int run_export_vkey(const std::string& key, const std::string& out) {
    const MappedFile key_file(key);
    if (out.empty()) {
        print_export(export_verifying_key(key_file) + '\n');
        return 0;
    }
    OutputFile output(cli::unless_precious(out));
    output.check_distinct_from(key_file.stamp());
    output.write(export_verifying_key(key_file));
    output.commit();
    return 0;
}

int run_export_calldata(const std::string& publics, const std::string& proof) {
    const MappedFile publics_file(publics), proof_file(proof);
    print_export(export_calldata(publics_file, proof_file));
    return 0;
}

}  // namespace millrace
