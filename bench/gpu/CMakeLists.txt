set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

if(MILLRACE_HAVE_CUDA)
  add_executable(millrace-gpu-kernels main.cpp measurements.cpp products.cu)
  target_link_libraries(millrace-gpu-kernels PRIVATE millrace_cuda)
  add_custom_target(gpu-bundle-programs)
  add_dependencies(gpu-bundle-programs millrace millrace-coordinator millrace-synth millrace-gpu millrace-gpu-kernels
                   cuda_device_test)
endif()

# On the emulator its times mean nothing, but its checks of the results are tested.
file(CONFIGURE OUTPUT products_on_host.cpp CONTENT "#include \"bench/gpu/products.cu\"\n")
add_executable(gpu_kernels_emulated main.cpp measurements.cpp ${CMAKE_CURRENT_BINARY_DIR}/products_on_host.cpp)
target_link_libraries(gpu_kernels_emulated PRIVATE millrace_cuda_emulated)
set_target_properties(gpu_kernels_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME KernelBenchmark.FindsItsResultsRightOnTheEmulator COMMAND gpu_kernels_emulated 4)
