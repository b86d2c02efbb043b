millrace_test(config_test . millrace_config)
