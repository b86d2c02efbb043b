millrace_test(placement_test . millrace_doctor)
