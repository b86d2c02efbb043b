add_library(millrace_fuzz STATIC target.cpp)
target_link_libraries(millrace_fuzz PUBLIC millrace_test_support millrace_os millrace_parallel)
target_compile_options(millrace_fuzz PRIVATE -O1)
millrace_test(fuzz_test replay)

# Every build compiles the driver, so that it is linted. Only the preset `fuzz` links it.
add_library(millrace_fuzz_driver OBJECT driver.cpp)
target_link_libraries(millrace_fuzz_driver PUBLIC millrace_fuzz)
add_custom_target(fuzzers)

# millrace_fuzz_target(NAME LIBRARY...): targets/NAME.cpp, as a part of fuzz_test and as the program fuzzers/NAME.
function(millrace_fuzz_target name)
  add_library(millrace_fuzz_${name} OBJECT targets/${name}.cpp)
  target_link_libraries(millrace_fuzz_${name} PUBLIC millrace_fuzz ${ARGN})
  target_compile_options(millrace_fuzz_${name} PRIVATE -O1)
  target_link_libraries(fuzz_test PRIVATE millrace_fuzz_${name})
  if(MILLRACE_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} $<TARGET_OBJECTS:millrace_fuzz_driver>)
    target_link_libraries(fuzz_${name} PRIVATE millrace_fuzz_${name})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=mmap,--wrap=munmap)
    set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endfunction()

millrace_fuzz_target(keys millrace_formats)
millrace_fuzz_target(circuits millrace_synthesis)
millrace_fuzz_target(json millrace_witness)
millrace_fuzz_target(wasm millrace_witness)
millrace_fuzz_target(messages millrace_protocol)
millrace_fuzz_target(text millrace_config millrace_placement millrace_store)
millrace_fuzz_target(timeline millrace_timeline_report)
millrace_fuzz_target(http millrace_http_parsers)
