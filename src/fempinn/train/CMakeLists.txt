fempinn_module(train fempinn_solve)
# The one list of formulations, formulation_of, is there.
target_link_libraries(fempinn_train PUBLIC fempinn_surrogates)
