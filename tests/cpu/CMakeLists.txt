millrace_test(cpu_test . millrace_cpu millrace_groth16)
set_source_files_properties(lanes_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)

# The linker keeps one copy of a shared inline function. Were it one compiled for AVX, older processors would crash.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_test(NAME Lanes.ShareNoFunctionWithTheRestOfTheProgram
           COMMAND ${CMAKE_NM} --demangle --extern-only --defined-only $<TARGET_FILE:millrace_lanes>)
  set_tests_properties(Lanes.ShareNoFunctionWithTheRestOfTheProgram PROPERTIES
                       PASS_REGULAR_EXPRESSION "ifma_bn254" FAIL_REGULAR_EXPRESSION " [TW] ")
endif()
