millrace_library(millrace_scheduler scheduler millrace_segment millrace_protocol)
millrace_library(millrace_store store millrace_storage millrace_formats PkgConfig::nettle)
millrace_library(millrace_sqlite store/sqlite millrace_store PkgConfig::sqlite)
# libpq is loaded at run time.
millrace_library(millrace_postgres store/postgres millrace_store millrace_http_settings millrace_farm_key
                 PkgConfig::zstd ${CMAKE_DL_LIBS})
target_include_directories(millrace_postgres SYSTEM PUBLIC ${libpq_INCLUDE_DIRS})
millrace_library(millrace_coordinator . millrace_scheduler millrace_sqlite millrace_postgres millrace_http_settings
                 millrace_config millrace_limits millrace_verify millrace_formats millrace_segment millrace_filecoin)
foreach(folder requests circuits jobs workers farm)
  millrace_sources(sources ${folder})
  target_sources(millrace_coordinator PRIVATE ${sources})
endforeach()
target_compile_definitions(millrace_coordinator PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")

add_executable(millrace-coordinator main.cpp)
target_link_libraries(millrace-coordinator PRIVATE millrace_coordinator)
