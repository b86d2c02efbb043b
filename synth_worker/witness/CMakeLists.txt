millrace_library(millrace_wasm wasm millrace_formats millrace_parallel millrace_protocol PkgConfig::xbyak)
millrace_library(millrace_witness . millrace_wasm PkgConfig::nettle PkgConfig::seccomp)
# Field values are written a word at a time, and a vector load of such a value stalls.
set_source_files_properties(native_field.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
