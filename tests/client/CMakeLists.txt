enable_language(C)
add_executable(rapidsnark_caller consumer/rapidsnark_caller.c)
target_link_libraries(rapidsnark_caller PRIVATE librapidsnark Threads::Threads)
target_include_directories(rapidsnark_caller PRIVATE ${PROJECT_SOURCE_DIR}/client/include/millrace/rapidsnark)
set_target_properties(rapidsnark_caller PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

millrace_test(client_test . libmillrace libsupraseal millrace_harness)
target_compile_definitions(client_test PRIVATE CONSUMER_DIR="${CMAKE_CURRENT_SOURCE_DIR}/consumer"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}" SANITIZERS="${MILLRACE_SANITIZE}")
add_dependencies(client_test rapidsnark_caller)

# A sanitized library cannot be loaded into a plain Rust program.
if(NOT MILLRACE_SANITIZE)
  add_test(NAME Crate.GivesCuzkHostMemoryWithOrWithoutCuda COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cuzk/link-and-run
                                                                   $<TARGET_FILE_DIR:libsupraseal>)
  set_tests_properties(Crate.GivesCuzkHostMemoryWithOrWithoutCuda PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endif()
target_compile_definitions(client_test PRIVATE MILLRACE_SANITIZE="${MILLRACE_SANITIZE}")
add_dependencies(client_test emulated_gpu)
target_compile_definitions(client_test PRIVATE MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
