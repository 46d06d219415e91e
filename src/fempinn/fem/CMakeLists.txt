fempinn_module(fem fempinn_autodiff)

find_package(Eigen3 REQUIRED NO_MODULE)
find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
target_include_directories(fempinn_fem SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
target_link_libraries(fempinn_fem PRIVATE Eigen3::Eigen ${METIS_LIBRARY})
