if(NOT MILLRACE_HAVE_CUDA)
  return()
endif()

# Always for sm_90, whatever the build's architectures: the budget is that chip's.
# The interpreter reads no line tables.
set(flags ${MILLRACE_CUDA_FLAGS})
list(REMOVE_ITEM flags -lineinfo)
set(probes ${CMAKE_CURRENT_BINARY_DIR}/probes)
add_custom_command(
  OUTPUT ${probes}.ptx ${probes}.cubin
  COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 ${flags} -I${PROJECT_SOURCE_DIR} -arch=sm_90
          -MD -MF ${probes}.d -ptx ${CMAKE_CURRENT_SOURCE_DIR}/probes.cu -o ${probes}.ptx
  COMMAND ${CMAKE_CUDA_COMPILER} -arch=sm_90 -cubin ${probes}.ptx -o ${probes}.cubin
  DEPENDS probes.cu
  DEPFILE ${probes}.d
  VERBATIM)
add_custom_target(millrace_probes DEPENDS ${probes}.ptx ${probes}.cubin)

millrace_test(ptx_test . millrace_os PkgConfig::gmp)
add_dependencies(ptx_test millrace_probes millrace_cuda)
get_filename_component(nvcc_folder ${CMAKE_CUDA_COMPILER} DIRECTORY)
target_compile_definitions(ptx_test PRIVATE
  MILLRACE_PROBES_PTX="${probes}.ptx" MILLRACE_PROBES_CUBIN="${probes}.cubin"
  MILLRACE_CUDA_LIBRARY="$<TARGET_FILE:millrace_cuda>" MILLRACE_NVCC_FOLDER="${nvcc_folder}")
