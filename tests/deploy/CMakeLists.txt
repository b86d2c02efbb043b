millrace_test(deploy_test . millrace_harness)
target_compile_definitions(deploy_test PRIVATE MILLRACE_CMAKE="${CMAKE_COMMAND}" MILLRACE_BUILD_DIR="${PROJECT_BINARY_DIR}")
