add_subdirectory(verify)
add_subdirectory(setup)
add_subdirectory(bench)
add_subdirectory(doctor)
add_subdirectory(timeline)

millrace_library(millrace_cli . millrace_client millrace_config millrace_segment millrace_verify millrace_setup
                 millrace_bench millrace_placement millrace_doctor millrace_timeline_report millrace_status_json
                 millrace_http_settings CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS MILLRACE_VERSION="${PROJECT_VERSION}")

add_executable(millrace main.cpp)
target_link_libraries(millrace PRIVATE millrace_cli)
