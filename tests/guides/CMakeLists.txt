add_executable(write_trusted_setup main.cpp)
target_link_libraries(write_trusted_setup PRIVATE millrace_formats)
target_compile_options(write_trusted_setup PRIVATE -O1)
set_target_properties(write_trusted_setup PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME Guides.TheirCommandsRun COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR})
add_test(NAME Guides.TheirLinksResolve COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-links)
add_test(NAME Guides.AWrongPageFails COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-failures ${PROJECT_BINARY_DIR})
set_tests_properties(Guides.TheirCommandsRun PROPERTIES TIMEOUT 600 ENVIRONMENT MILLRACE_SANITIZE=${MILLRACE_SANITIZE})
