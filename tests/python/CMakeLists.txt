if(NOT FEMPINN_PYTHON_MODULE OR FEMPINN_SANITIZERS)
  return()
endif()
fempinn_pytest(python --ignore-glob "*test_torch*.py")

find_program(FEMPINN_TORCH_PYTHON python PATHS ${PROJECT_SOURCE_DIR}/build/torch/bin NO_DEFAULT_PATH
  DOC "A Python of the same version as FEMPINN_PYTHON that has PyTorch and pytest")
if(FEMPINN_TORCH_PYTHON)
  set(FEMPINN_PYTHON ${FEMPINN_TORCH_PYTHON})
  fempinn_pytest(torch test_torch.py test_torch_devices.py test_torch_mechanics.py test_torch_networks.py ../docs
    ../cli/test_notebooks.py -k torch)
else()
  message(STATUS "FEMPINN_TORCH_PYTHON is not set, so fempinn.torch is not tested")
endif()
