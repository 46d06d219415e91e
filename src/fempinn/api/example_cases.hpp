// Ready cases of any size. A sample is made when it is read, so a case of gigabytes takes the memory of its mesh.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/case/case.hpp>

namespace fempinn {

struct ExampleOptions {
  std::array<Index, 3> cells{24, 8, 8};
  Index samples = 528;
  double contrast = 10;  ///< The stiffest over the softest modulus, where there is a material.
  std::uint64_t seed = 0;
};

struct ExampleDescription {
  std::string name;
  std::string summary;
};

std::vector<ExampleDescription> list_examples();
/// The default options of an example.
ExampleOptions usual_example_options(std::string_view name);
Case example_case(std::string_view name, const ExampleOptions& options);
inline Case example_case(std::string_view name) { return example_case(name, usual_example_options(name)); }

}  // namespace fempinn
