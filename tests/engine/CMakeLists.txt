fempinn_test(engine fempinn_cpu)
