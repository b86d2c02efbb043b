millrace_library(millrace_http_parsers parsers millrace_http_settings millrace_status_json)
millrace_library(millrace_http . millrace_http_parsers millrace_storage millrace_monitor millrace_submission millrace_verify)

# The page's files become strings in the program.
foreach(kind html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/status.${kind})
  file(READ page/status.${kind} ${kind})
endforeach()
file(CONFIGURE OUTPUT status_page.hpp @ONLY CONTENT [[
#pragma once

#include <string_view>

inline constexpr std::string_view status_html = R"page(@html@)page";
inline constexpr std::string_view status_css = R"page(@css@)page";
inline constexpr std::string_view status_js = R"page(@js@)page";
]])
target_include_directories(millrace_http SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
