fempinn_test(fem fempinn_cpu hwy::hwy)
