find_package(GTest CONFIG REQUIRED)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET gmpxx)
include(GoogleTest)

millrace_library(millrace_test_support support millrace_base GTest::gmock)
target_compile_definitions(millrace_test_support PRIVATE MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
