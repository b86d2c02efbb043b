millrace_library(millrace_scheduler scheduler millrace_base)
millrace_library(millrace_coordinator . millrace_scheduler millrace_protocol millrace_formats millrace_segment
                 PkgConfig::nettle)
target_compile_definitions(millrace_coordinator PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")

add_executable(millrace-coordinator main.cpp)
target_link_libraries(millrace-coordinator PRIVATE millrace_coordinator)
