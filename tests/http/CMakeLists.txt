millrace_test(http_test . millrace_harness millrace_http_parsers millrace_timeline millrace_test_postgres yaml-cpp)
target_compile_definitions(http_test PRIVATE MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
