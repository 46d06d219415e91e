# A project of someone else's. It takes fempinn as installed, or from the repository that FEMPINN_URL names.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(FEMPINN_URL)
  include(FetchContent)
  FetchContent_Declare(fempinn GIT_REPOSITORY ${FEMPINN_URL} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(fempinn)
else()
  find_package(fempinn 0.1 REQUIRED)
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE fempinn::fempinn)
