fempinn_test(nn fempinn_cpu)
