millrace_library(millrace_host_model . millrace_scheduler)

add_executable(millrace-simulate main.cpp)
target_link_libraries(millrace-simulate PRIVATE millrace_host_model)
set_target_properties(millrace-simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
