find_package(benchmark CONFIG REQUIRED)

add_executable(millrace-cpu-kernels cpu_kernels.cpp)
target_link_libraries(millrace-cpu-kernels PRIVATE millrace_cpu benchmark::benchmark)
set_target_properties(millrace-cpu-kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

add_subdirectory(gpu)
add_subdirectory(simulator)
add_subdirectory(soak)
