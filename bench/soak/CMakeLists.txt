millrace_library(millrace_soak . millrace_client millrace_verify millrace_test_postgres)
target_compile_options(millrace_soak PRIVATE -O1)

add_executable(millrace-soak main.cpp)
target_link_libraries(millrace-soak PRIVATE millrace_soak)
set_target_properties(millrace-soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
