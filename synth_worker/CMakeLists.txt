add_subdirectory(synthesis)
add_subdirectory(witness)

millrace_library(millrace_synth_worker . millrace_synthesis millrace_witness millrace_protocol)
add_executable(millrace-synth main.cpp)
target_link_libraries(millrace-synth PRIVATE millrace_synth_worker)
