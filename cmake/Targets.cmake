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

# Compiles a static library, and those that it links, for use in shared libraries too. With hidden symbols the linker
# gives the programs the same direct calls and loads as before.
function(millrace_allow_in_shared name)
  if(NOT name MATCHES "^millrace_")
    return()
  endif()
  # No unity build: a shared library leaves out the sources that it does not call, and what those link.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD OFF)
  get_target_property(libraries ${name} INTERFACE_LINK_LIBRARIES)
  foreach(library ${libraries})
    millrace_allow_in_shared(${library})
  endforeach()
endfunction()

# millrace_shared_library(NAME FILE_NAME FOLDER EXPORTS [LIBRARY...]): a C library, in build/lib. EXPORTS lists the
# patterns of its symbols. No name is versioned, since callers may have been linked against another's library.
function(millrace_shared_library name file_name folder exports)
  millrace_sources(sources ${folder})
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${exports}; local: *; };\n")
  # nodelete: the thread pool outlives dlclose.
  target_link_options(${name} PRIVATE LINKER:--version-script=${script},--no-undefined,--gc-sections,-z,nodelete)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                           LINK_DEPENDS ${script} BUILD_RPATH_USE_ORIGIN ON)
endfunction()
