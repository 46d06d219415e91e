# Everything that building the command, the library and the Python package takes, for those who have no root.
name: fempinn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - cli11
  - eigen
  - fmt
  - hdf5 * nompi*
  - libhwy
  - liblzf
  - libtiff >=4.5
  - metis
  - nlohmann_json
  - openmpi
  - pugixml
  - tomlplusplus
  - zlib
  - python >=3.11
  - numpy
  - pip
