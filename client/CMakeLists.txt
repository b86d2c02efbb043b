millrace_library(millrace_client . millrace_protocol)
