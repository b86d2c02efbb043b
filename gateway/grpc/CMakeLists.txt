# The code is generated while CMake configures, so that clang-tidy finds it in a folder that was never built.
set(proto ${CMAKE_CURRENT_SOURCE_DIR}/proving.proto)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/proving.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/proving.grpc.pb.cc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${proto} ${MILLRACE_PROTOC})
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fresh)
execute_process(COMMAND ${MILLRACE_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=fresh --grpc_out=fresh
                        --plugin=protoc-gen-grpc=${MILLRACE_GRPC_PLUGIN} ${proto}
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(name pb.h pb.cc grpc.pb.h grpc.pb.cc)
  file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/fresh/proving.${name} ${CMAKE_CURRENT_BINARY_DIR}/proving.${name}
       ONLY_IF_DIFFERENT)
endforeach()

add_library(millrace_cuzk_proto STATIC ${generated})
target_include_directories(millrace_cuzk_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(millrace_cuzk_proto PUBLIC PkgConfig::grpc)
# It only passes calls on to the libraries, and optimising it is most of its build time.
target_compile_options(millrace_cuzk_proto PRIVATE -O0)

millrace_library(millrace_grpc . millrace_cuzk_proto ${MILLRACE_GRPC_REFLECTION} millrace_grpc_settings
                 millrace_monitor millrace_submission)
