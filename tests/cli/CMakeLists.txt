# The sanitizers' own memory would hide the program's.
if(FEMPINN_SANITIZERS)
  fempinn_pytest(cli --ignore test_notebooks.py --ignore test_memory.py --ignore test_budget.py)
else()
  fempinn_pytest(cli --ignore test_notebooks.py)
  fempinn_pytest(notebooks test_notebooks.py)
endif()
