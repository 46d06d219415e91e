fempinn_module(linalg fempinn_autodiff)

find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
target_include_directories(fempinn_linalg SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
target_link_libraries(fempinn_linalg PRIVATE ${METIS_LIBRARY})
