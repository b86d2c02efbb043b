set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

add_executable(millrace-gpu-cluster cluster/main.cpp cluster/memory_load.cpp)
target_link_libraries(millrace-gpu-cluster PRIVATE millrace_bench millrace_client)
add_dependencies(millrace-gpu-cluster millrace millrace-coordinator millrace-synth millrace-gpu)
add_dependencies(integration_test millrace-gpu-cluster)

add_executable(millrace-gpu-filecoin filecoin/main.cpp filecoin/kept_cluster.cpp filecoin/key_fit.cpp
               filecoin/periodic_key.cpp ${PROJECT_SOURCE_DIR}/gpu_worker/cuda/tuning_values.cpp)
target_link_libraries(millrace-gpu-filecoin PRIVATE millrace_bench millrace_client millrace_filecoin_synthesis)
add_dependencies(millrace-gpu-filecoin millrace millrace-coordinator millrace-synth millrace-gpu)

add_library(gpu_kernel_table STATIC kernel_table.cpp)
target_link_libraries(gpu_kernel_table PUBLIC millrace_base)

add_library(gpu_backend_timing OBJECT backend/commit_table.cpp backend/event_timing.cpp backend/partition_timing.cpp
            ${PROJECT_SOURCE_DIR}/tests/cuda/known_partition.cpp)
target_link_libraries(gpu_backend_timing PUBLIC millrace_groth16 millrace_kzg millrace_cpu gpu_kernel_table)
set(sources main.cpp measurements.cpp kernel_trace.cpp)

if(MILLRACE_HAVE_CUDA)
  add_executable(millrace-gpu-kernels ${sources} products.cu)
  target_link_libraries(millrace-gpu-kernels PRIVATE gpu_backend_timing millrace_cuda ${CMAKE_DL_LIBS})
  find_path(MILLRACE_CUPTI_INCLUDE cupti.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
            PATHS /usr/local/cuda/extras/CUPTI/include)
  if(MILLRACE_CUPTI_INCLUDE)
    target_include_directories(millrace-gpu-kernels SYSTEM PRIVATE ${MILLRACE_CUPTI_INCLUDE})
    target_compile_definitions(millrace-gpu-kernels PRIVATE MILLRACE_HAVE_CUPTI)
  endif()
  add_custom_target(gpu-bundle-programs)
  add_dependencies(gpu-bundle-programs millrace-gpu-cluster millrace-gpu-filecoin millrace-gpu-kernels cuda_device_test)
endif()

# On the emulator its times mean nothing, but its checks of the results are tested.
file(CONFIGURE OUTPUT products_on_host.cpp CONTENT "#include \"bench/gpu/products.cu\"\n")
add_executable(gpu_kernels_emulated ${sources} ${CMAKE_CURRENT_BINARY_DIR}/products_on_host.cpp)
target_link_libraries(gpu_kernels_emulated PRIVATE gpu_backend_timing millrace_cuda_emulated)
set_target_properties(gpu_kernels_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME KernelBenchmark.FindsItsResultsRightOnTheEmulator COMMAND gpu_kernels_emulated 4)
add_test(NAME KernelBenchmark.FindsItsCommitmentsRightOnTheEmulator COMMAND gpu_kernels_emulated --commit 4)
add_test(NAME KernelBenchmark.SaysThatTheEmulatorHasNoCupti COMMAND gpu_kernels_emulated --events 4)
set_tests_properties(KernelBenchmark.SaysThatTheEmulatorHasNoCupti
                     PROPERTIES PASS_REGULAR_EXPRESSION "partition 3 .*not compared")
add_test(NAME KernelBenchmark.TimesPartitionsUnderEachTuningOfASweep
         COMMAND gpu_kernels_emulated --partitions --sweep max_multiples=1,4 --sweep chunk_points=32768 6)
set_tests_properties(KernelBenchmark.TimesPartitionsUnderEachTuningOfASweep PROPERTIES FAIL_REGULAR_EXPRESSION "error:"
                     PASS_REGULAR_EXPRESSION "bits 2.6, max_multiples=1,[^\n]*\n  plan: resident.*=4,[^\n]*\n  plan: precomputed")
add_test(NAME KernelBenchmark.RunsOnePartitionForAProfiler COMMAND gpu_kernels_emulated --once 4)
add_test(NAME KernelBenchmark.RefusesToSweepAnUnknownValue COMMAND gpu_kernels_emulated --sweep wavs=1 4)
set_tests_properties(KernelBenchmark.RefusesToSweepAnUnknownValue
                     PROPERTIES PASS_REGULAR_EXPRESSION "no tuning value 'wavs'")
