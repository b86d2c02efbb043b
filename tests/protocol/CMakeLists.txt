millrace_test(protocol_test . millrace_protocol)
