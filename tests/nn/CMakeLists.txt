fempinn_test(nn fempinn_cpu hwy::hwy)
