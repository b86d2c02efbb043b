millrace_library(millrace_timeline_report . millrace_timeline millrace_formats)

# The page and its script become one string in the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS waterfall.html waterfall.js)
file(READ waterfall.html page)
file(READ waterfall.js script)
string(REPLACE "SCRIPT_GOES_HERE" "${script}" page "${page}")
file(CONFIGURE OUTPUT waterfall_page.hpp @ONLY CONTENT [[
#pragma once

#include <string_view>

inline constexpr std::string_view waterfall_page = R"page(@page@)page";
]])
target_include_directories(millrace_timeline_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
