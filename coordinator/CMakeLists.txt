add_subdirectory(http)
millrace_library(millrace_scheduler scheduler millrace_segment)
millrace_library(millrace_store store millrace_protocol PkgConfig::sqlite PkgConfig::nettle)
millrace_library(millrace_coordinator . millrace_scheduler millrace_store millrace_http millrace_config millrace_formats
                 millrace_segment)
target_compile_definitions(millrace_coordinator PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")

add_executable(millrace-coordinator main.cpp)
target_link_libraries(millrace-coordinator PRIVATE millrace_coordinator)
