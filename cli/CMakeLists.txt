add_subdirectory(setup)
add_subdirectory(fabricate)
add_subdirectory(bench)
add_subdirectory(doctor)
add_subdirectory(timeline)

millrace_library(millrace_cli . millrace_client millrace_config millrace_segment millrace_verify millrace_setup
                 millrace_bench millrace_placement millrace_doctor millrace_timeline_report millrace_status_json
                 millrace_grpc_settings millrace_farm_key millrace_limits millrace_matrices millrace_storage millrace_submission CLI11::CLI11)
target_compile_definitions(millrace_cli PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")

add_executable(millrace main.cpp)
target_link_libraries(millrace PRIVATE millrace_cli)

add_executable(millrace-prover prover/main.cpp)
target_link_libraries(millrace-prover PRIVATE millrace_cli)
