clfold_add_test(algorithms_async_at_exit algorithms_async --no-skip "--test-case=at exit")
