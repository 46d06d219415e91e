# tests/python runs the pages that need PyTorch.
if(FEMPINN_PYTHON_MODULE AND FEMPINN_EXAMPLES AND NOT FEMPINN_SANITIZERS)
  fempinn_pytest(docs -k "not torch")
endif()
