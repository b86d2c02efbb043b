millrace_test(worker_test . millrace_gpu_worker)
