millrace_library(millrace_client . millrace_protocol millrace_formats millrace_segment)
millrace_allow_in_shared(millrace_client)
millrace_allow_in_shared(millrace_verify)
# This part is apart, so that libmillrace does without Filecoin's code.
millrace_library(millrace_submission submission millrace_client millrace_filecoin_requests)

millrace_shared_library(libmillrace millrace library "millrace_*" millrace_client millrace_verifier)
file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(libmillrace PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}"
                                               MILLRACE_BIN_FROM_LIB="${bin_from_lib}")

millrace_shared_library(libsupraseal millrace-supraseal supraseal
                        "*_SRS; generate_groth16_proofs*_c; finalize_groth16_proof_c; destroy_pending_proof; *_gpu_mutex"
                        libmillrace millrace_os)
millrace_shared_library(librapidsnark rapidsnark rapidsnark "groth16_*" libmillrace millrace_os millrace_verify)

# The number changes only if a released call does, which it must not.
set_target_properties(libmillrace libsupraseal PROPERTIES VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH}
                                                          SOVERSION 1)
