fempinn_module(check fempinn_cpu)
