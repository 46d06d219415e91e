find_program(FEMPINN_PYTHON python PATHS ${PROJECT_SOURCE_DIR}/build/venv/bin NO_DEFAULT_PATH
  DOC "A Python that has the packages of tests/requirements.txt")
if(NOT FEMPINN_PYTHON)
  message(STATUS "FEMPINN_PYTHON is not set, so the command line and the notebooks are not tested")
  return()
endif()

function(fempinn_pytest name)
  add_test(NAME ${name} COMMAND ${FEMPINN_PYTHON} -B -m pytest -q -p no:cacheprovider ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "FEMPINN=$<TARGET_FILE:fempinn>")
endfunction()

# The sanitizers' own memory would hide the program's.
if(FEMPINN_SANITIZERS)
  fempinn_pytest(cli --ignore test_notebooks.py --ignore test_memory.py --ignore test_budget.py)
else()
  fempinn_pytest(cli --ignore test_notebooks.py)
  fempinn_pytest(notebooks test_notebooks.py)
endif()
