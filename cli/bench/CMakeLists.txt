millrace_library(millrace_bench . millrace_setup millrace_verify)
