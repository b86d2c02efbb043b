millrace_test(formats_test . millrace_formats)
