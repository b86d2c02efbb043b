add_executable(fake_gpu fake_gpu/main.cpp)
target_link_libraries(fake_gpu PRIVATE millrace_gpu_worker)
set_target_properties(fake_gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

millrace_test(integration_test . millrace_client millrace_bench)
target_compile_definitions(integration_test PRIVATE MILLRACE_ORACLE_DIR="${PROJECT_SOURCE_DIR}/tests/oracle")
add_dependencies(integration_test millrace millrace-coordinator millrace-synth millrace-gpu fake_gpu)
