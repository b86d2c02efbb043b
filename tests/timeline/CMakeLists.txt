millrace_test(timeline_test . millrace_timeline_report)
