# The other cases train on one thread, and ThreadSanitizer would only slow them down.
if(FEMPINN_SANITIZERS STREQUAL thread)
  set(chosen_tests "*threads*")
endif()
fempinn_test(train fempinn::fempinn)
