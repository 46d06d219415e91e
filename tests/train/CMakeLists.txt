fempinn_test(train fempinn::fempinn)
