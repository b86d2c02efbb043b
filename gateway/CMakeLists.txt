millrace_library(millrace_monitor monitor millrace_client)
add_subdirectory(http)
add_subdirectory(grpc)

add_executable(millrace-gateway main.cpp gateway.cpp)
target_link_libraries(millrace-gateway PRIVATE millrace_http millrace_grpc millrace_config)
