# A folder is a library: its sources are the folder's .cpp files, less a program's main.cpp.
function(millrace_sources result folder)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# millrace_library(NAME FOLDER [LIBRARY...])
function(millrace_library name folder)
  millrace_sources(sources ${folder})
  if(sources)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
  else()
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${ARGN})
  endif()
endfunction()

# millrace_test(NAME FOLDER [LIBRARY...]): one GoogleTest program, in build/tests/bin.
function(millrace_test name folder)
  millrace_sources(sources ${folder})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE millrace_test_support GTest::gmock_main ${ARGN})
  # Test bodies compile in half the time at -O1; the libraries under test keep the build's own level.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
endfunction()
