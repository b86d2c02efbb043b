# `cmake --install`: the programs, the three C libraries, what finds them, and what runs them as a service. The
# result can be moved, but for the units. The component "service" is enough to run a cluster.
include(CMakePackageConfigHelpers)

set(deploy ${PROJECT_SOURCE_DIR}/deploy)
install(TARGETS millrace millrace-coordinator millrace-synth millrace-gpu millrace-gateway COMPONENT service)
install(TARGETS millrace-prover)
install(PROGRAMS ${deploy}/systemd/start-workers DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/millrace COMPONENT service)
install(FILES ${deploy}/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME millrace.conf COMPONENT service)
configure_file(${CMAKE_CURRENT_LIST_DIR}/InstallService.cmake.in ${PROJECT_BINARY_DIR}/package/InstallService.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/package/InstallService.cmake COMPONENT service)

set(doc_folder ${CMAKE_INSTALL_DATADIR}/doc/millrace)
install(FILES ${deploy}/man/millrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${deploy}/completion/millrace.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME millrace)
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES ${deploy}/completion/_millrace DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()
install(FILES ${deploy}/openapi.yaml ${deploy}/alerts.yaml ${PROJECT_SOURCE_DIR}/gateway/grpc/proving.proto
        DESTINATION ${CMAKE_INSTALL_DATADIR}/millrace)
install(FILES ${deploy}/millrace.example.yaml DESTINATION ${doc_folder})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${doc_folder} RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${doc_folder})

install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/include/ TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/supraseal-c2 DESTINATION ${CMAKE_INSTALL_DATADIR}/millrace
        PATTERN target EXCLUDE PATTERN Cargo.lock EXCLUDE)

set_target_properties(libmillrace PROPERTIES EXPORT_NAME millrace)
set_target_properties(libsupraseal PROPERTIES EXPORT_NAME supraseal INSTALL_RPATH $ORIGIN)
set_target_properties(librapidsnark PROPERTIES EXPORT_NAME rapidsnark INSTALL_RPATH $ORIGIN/..)
install(TARGETS libmillrace libsupraseal EXPORT Millrace)
# In a folder of its own, so that it neither overwrites nor hides a real librapidsnark.so.
install(TARGETS librapidsnark EXPORT Millrace LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/millrace
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/millrace/rapidsnark)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Millrace)
install(EXPORT Millrace NAMESPACE Millrace:: FILE MillraceConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/MillraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/MillraceConfigVersion.cmake DESTINATION ${package_folder})

function(millrace_pkg_config name description cflags libs)
  file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${PROJECT_BINARY_DIR}/package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

millrace_pkg_config(millrace "Groth16 proofs from a Millrace cluster" [[-I${includedir}]] [[-L${libdir} -lmillrace]])
millrace_pkg_config(millrace-supraseal "supraseal-c2's C ABI on a Millrace cluster" [[-I${includedir}]]
                    [[-L${libdir} -lmillrace-supraseal]])
millrace_pkg_config(millrace-rapidsnark "rapidsnark's C API on Millrace" [[-I${includedir}/millrace/rapidsnark]]
                    [[-L${libdir}/millrace -Wl,-rpath,${libdir}/millrace -lrapidsnark]])
