# Someone else's project, built against an installed Millrace.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES C)
find_package(Millrace 0.1 REQUIRED)

add_executable(prove prove.c)
target_link_libraries(prove PRIVATE Millrace::millrace)
add_executable(rapidsnark_caller rapidsnark_caller.c)
target_link_libraries(rapidsnark_caller PRIVATE Millrace::rapidsnark pthread)
