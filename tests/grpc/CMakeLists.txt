millrace_test(grpc_test . millrace_harness millrace_cuzk_proto millrace_grpc_settings)
target_compile_definitions(grpc_test PRIVATE MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
