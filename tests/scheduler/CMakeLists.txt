millrace_test(scheduler_test . millrace_scheduler)
