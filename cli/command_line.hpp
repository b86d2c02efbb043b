#pragma once

namespace millrace::cli {

/// Parses the arguments and runs the command. Returns its exit status, or throws; bad usage is a `Fault::input`.
int run_command_line(int argc, char** argv);

}  // namespace millrace::cli
