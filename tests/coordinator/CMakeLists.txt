millrace_test(coordinator_test . millrace_coordinator)
