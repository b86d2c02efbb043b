millrace_library(millrace_groth16 groth16 millrace_verifier millrace_segment PkgConfig::nettle)
millrace_library(millrace_cpu cpu millrace_segment millrace_parallel)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt)
  add_subdirectory(cuda)
endif()

millrace_library(millrace_gpu_worker . millrace_groth16 millrace_cpu millrace_formats millrace_protocol)
add_executable(millrace-gpu main.cpp)
target_link_libraries(millrace-gpu PRIVATE millrace_gpu_worker millrace_cuda)
