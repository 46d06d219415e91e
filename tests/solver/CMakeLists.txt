fempinn_test(solver fempinn_cpu fempinn_train)
