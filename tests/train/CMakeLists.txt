fempinn_test(train fempinn::fempinn)
set_tests_properties(train PROPERTIES COST 100)  # A long suite starts first, so that no core waits for it at the end.
