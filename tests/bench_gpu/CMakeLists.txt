millrace_test(gpu_report_test . gpu_kernel_table)
add_test(NAME GpuCheck.RunsItsStepsAsAsked COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-steps)
add_test(NAME FilecoinBenchmark.ProvesWithAKeyThatFitsOnlyItsPartitions
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-periodic-key $<TARGET_FILE:millrace-gpu-filecoin> $<TARGET_FILE:millrace>)
set_tests_properties(GpuCheck.RunsItsStepsAsAsked FilecoinBenchmark.ProvesWithAKeyThatFitsOnlyItsPartitions
                     PROPERTIES TIMEOUT 600)
