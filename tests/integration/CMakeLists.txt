add_executable(fake_gpu fake_gpu/main.cpp)
target_link_libraries(fake_gpu PRIVATE millrace_gpu_worker)

add_executable(emulated_gpu emulated_gpu/main.cpp)
target_link_libraries(emulated_gpu PRIVATE millrace_gpu_worker millrace_cuda_emulated GTest::gtest)
# The emulator's functions that it stands in front of, as the linker spells them.
set(WAIT_SYMBOL _Z20cudaEventSynchronizeP10CUevent_st)
set(TIME_SYMBOL _Z20cudaEventElapsedTimePfP10CUevent_stS1_)
set(COPY_SYMBOL _Z15cudaMemcpyAsyncPvPKvm14cudaMemcpyKindP11CUstream_st)
foreach(symbol WAIT_SYMBOL TIME_SYMBOL COPY_SYMBOL)
  target_compile_definitions(emulated_gpu PRIVATE ${symbol}="${${symbol}}")
  target_link_options(emulated_gpu PRIVATE LINKER:--wrap=${${symbol}})
endforeach()
set_target_properties(fake_gpu emulated_gpu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_library(millrace_harness STATIC harness.cpp)
target_link_libraries(millrace_harness PUBLIC millrace_test_support millrace_client millrace_bench)
target_compile_options(millrace_harness PRIVATE -O1)
add_dependencies(millrace_harness millrace millrace-prover millrace-coordinator millrace-synth millrace-gpu millrace-gateway fake_gpu)

millrace_test(integration_test . millrace_harness millrace_filecoin)
target_compile_definitions(integration_test PRIVATE MILLRACE_ORACLE_DIR="${PROJECT_SOURCE_DIR}/tests/oracle"
                                                    MILLRACE_DEPLOY_DIR="${PROJECT_SOURCE_DIR}/deploy")
add_dependencies(integration_test emulated_gpu)
get_target_property(sources integration_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/harness\\.cpp$")
set_target_properties(integration_test PROPERTIES SOURCES "${sources}")
