millrace_library(millrace_monitor monitor millrace_client)
add_subdirectory(http)

add_executable(millrace-gateway main.cpp gateway.cpp)
target_link_libraries(millrace-gateway PRIVATE millrace_http millrace_config)
