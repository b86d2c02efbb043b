millrace_library(millrace_wasm wasm millrace_formats millrace_parallel PkgConfig::xbyak)
millrace_library(millrace_witness . millrace_wasm PkgConfig::nettle)
