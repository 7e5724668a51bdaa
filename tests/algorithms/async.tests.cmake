clfold_add_test(algorithms_async_at_exit ${algorithms_async_program} --no-skip "--test-case=at exit")
