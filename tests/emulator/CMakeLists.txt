# The CUDA back end's own sources, kernels too, built by the host's compiler against an emulated runtime.
millrace_library(millrace_emulator . millrace_base)
target_include_directories(millrace_emulator PUBLIC include)

millrace_cuda_sources(host_sources kernel_sources)
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
add_library(millrace_cuda_emulated STATIC ${host_sources} ${kernel_sources})
target_compile_definitions(millrace_cuda_emulated PRIVATE MILLRACE_CUDA_ARCHITECTURES="90-real")
target_link_libraries(millrace_cuda_emulated PUBLIC millrace_emulator millrace_algebra millrace_os)
