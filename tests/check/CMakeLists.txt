fempinn_test(check fempinn_check hwy::hwy)
