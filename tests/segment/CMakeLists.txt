millrace_test(segment_test . millrace_segment millrace_formats)
