#pragma once

#include <support/tiny_models.hpp>

#include <fstream>

namespace fempinn::test {

/// A bar of two unit cubes, whose end moves by force * (1 / left + 1 / right). Its other output is the force.
struct TinyStudy {
  /// `more` is added to the problem file, and `law` to each material.
  explicit TinyStudy(const char* more = "", const char* law = "linear") {
    std::ofstream deck(mesh.path);
    deck << "*NODE\n";
    for (int node = 0; node < 12; ++node)
      deck << node + 1 << ',' << node / 4 << ',' << (node + 1) / 2 % 2 << ',' << node / 2 % 2 << '\n';
    deck << "*ELEMENT, TYPE=C3D8\n1, 1, 2, 3, 4, 5, 6, 7, 8\n2, 5, 6, 7, 8, 9, 10, 11, 12\n";
    std::ofstream(problem.path) << "mesh = " << mesh.path << "\nmaterial = [{ model = '" << law
                                << "', region = { x = [0, 1] }, young = 'left', poisson = 0 },"
                                << " { model = '" << law << "', young = 'right', poisson = 0 }]"
                                << R"(
support = { on = { x = 0 } }
load = { on = { x = 2 }, force = ["force", 0, 0] }
output = [{ name = "end", value = "ux", at = [2, 0.3, 0.4] }, { name = "peak", value = "sxx", reduce = "max" }]
[parameters]
left = [1, 4]
right = [1, 4]
force = [0, 3]
[settings]
device = "cpu"
)" << more;
  }

  ScratchFile mesh{"study.inp"}, problem{"study.toml"}, results{"study.h5"};
};

}  // namespace fempinn::test
