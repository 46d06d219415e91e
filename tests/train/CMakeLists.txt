# The other cases train on one thread, and ThreadSanitizer would only slow them down.
if(FEMPINN_SANITIZERS STREQUAL thread)
  set(chosen_tests "*threads*")
endif()
fempinn_test(train fempinn::fempinn)
set_tests_properties(train PROPERTIES COST 100)  # A long suite starts first, so that no core waits for it at the end.
