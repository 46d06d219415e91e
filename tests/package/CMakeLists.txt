# A program that links a sanitized library has to be sanitized itself.
if(NOT FEMPINN_SANITIZERS)
  fempinn_pytest(package)
endif()
