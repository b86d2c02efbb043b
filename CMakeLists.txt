cmake_minimum_required(VERSION 3.25)
project(Millrace VERSION 0.1.0 DESCRIPTION "A Groth16 proving cluster" LANGUAGES CXX)

option(MILLRACE_TESTS "Build the tests and the kernel benchmarks (needs GoogleTest, Google Benchmark and GMP)" OFF)
option(MILLRACE_WERROR "Treat warnings as errors" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Cuda.cmake)

foreach(folder common synth_worker gpu_worker coordinator gateway client cli)
  add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(MILLRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
