# tests/cli, which comes first, looks for the Python and defines fempinn_pytest.
if(FEMPINN_PYTHON)
  fempinn_pytest(peers)
endif()
