fempinn_test(io fempinn_api)
