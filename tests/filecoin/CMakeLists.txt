millrace_test(filecoin_test . millrace_filecoin_synthesis millrace_fabricate)
set_source_files_properties(poseidon_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)

# The linker keeps one copy of a shared inline function. Were it one compiled for AVX, older processors would crash.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_test(NAME PoseidonLanes.ShareNoFunctionWithTheRestOfTheProgram
           COMMAND ${CMAKE_NM} --demangle --extern-only --defined-only $<TARGET_FILE:millrace_poseidon_lanes>)
  set_tests_properties(PoseidonLanes.ShareNoFunctionWithTheRestOfTheProgram PROPERTIES
                       PASS_REGULAR_EXPRESSION "ifma_poseidon" FAIL_REGULAR_EXPRESSION " [TW] ")
endif()
