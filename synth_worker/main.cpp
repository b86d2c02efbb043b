#include "synth_worker/worker.hpp"

int main(int argc, char** argv) {
    return millrace::protocol::run_program("millrace-synth", argc, argv, millrace::synth_worker::run_worker);
}
