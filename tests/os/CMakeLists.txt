millrace_test(os_test . millrace_os)
