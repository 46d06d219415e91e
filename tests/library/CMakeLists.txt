fempinn_test(library fempinn::fempinn)

if(TARGET custom_network)
  add_test(NAME custom_network COMMAND custom_network)
endif()

if(TARGET solve_from_fortran)
  add_test(NAME solve_from_fortran COMMAND solve_from_fortran)
  set_tests_properties(solve_from_fortran PROPERTIES PASS_REGULAR_EXPRESSION "pass 3: the end moves by 1\\.5625")
endif()

# The examples in C and Fortran read models that the command trains, of hexahedra and of tetrahedra.
if(TARGET fempinn AND TARGET predict_from_c)
  add_test(NAME example_case COMMAND fempinn example cantilever beam.h5 --cells 6 2 2 --samples 8)
  add_test(NAME example_model COMMAND fempinn run beam.h5 --steps 5 --channels 4 --device cpu)
  set_tests_properties(example_case PROPERTIES FIXTURES_SETUP example_case)
  set_tests_properties(example_model PROPERTIES FIXTURES_REQUIRED example_case FIXTURES_SETUP example_model)
  add_test(NAME tetrahedra_model
    COMMAND fempinn run ${CMAKE_CURRENT_SOURCE_DIR}/tetrahedra.toml --output tetrahedra.results.h5 --device cpu)
  set_tests_properties(tetrahedra_model PROPERTIES FIXTURES_SETUP example_model)
  foreach(example predict_from_c predict_from_fortran)
    if(TARGET ${example})
      add_test(NAME ${example} COMMAND ${example} beam.results.h5)
      add_test(NAME ${example}_tetrahedra COMMAND ${example} tetrahedra.results.h5)
      set_tests_properties(${example} ${example}_tetrahedra PROPERTIES FIXTURES_REQUIRED example_model
        PASS_REGULAR_EXPRESSION "x = 2: largest stress +[1-9][0-9]* kPa, error at most +[0-9]?[0-9]\\.[0-9]+%")
    endif()
  endforeach()
  set_target_properties(predict_from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(predict_from_c PRIVATE -Wall -Wextra -pedantic-errors)
endif()
