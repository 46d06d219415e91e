# The sanitizers have a malloc of their own.
if(NOT FEMPINN_SANITIZERS)
  fempinn_test(allocation fempinn::fempinn)
endif()
