#include "targets.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/io/abaqus/deck.hpp>
#include <fempinn/io/abaqus/deck_mesh.hpp>
#include <fempinn/io/gmsh/gmsh.hpp>
#include <fempinn/io/model/source_text.hpp>
#include <fempinn/io/problem/problem_file.hpp>
#include <fempinn/io/vtu/vtu.hpp>

namespace fempinn::fuzz {
namespace {

namespace fs = std::filesystem;

class InputFolder {
 public:
  InputFolder() {
    std::string pattern = fs::temp_directory_path() / "fempinn-XXXXXX";
    if (!mkdtemp(pattern.data())) throw std::runtime_error("no temporary folder");
    path_ = pattern;
    fs::copy_file(FEMPINN_FUZZ_SEEDS "/gmsh/text-4.1.msh", path_ / "mesh.msh");
    fs::copy_file(FEMPINN_FUZZ_SEEDS "/deck/assembly.inp", path_ / "mesh.inp");
  }
  ~InputFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }
  fs::path write(const std::string& name, std::string_view bytes) const {
    fs::remove(path_ / name);  // Truncating a file can wait for the disk.
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  fs::path path_;
};

const InputFolder& input_folder() {
  static const InputFolder folder;
  return folder;
}

void demand(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error(promise);
}

template <class Read>
bool is_accepted(const Read& read) try {
  read();
  return true;
} catch (const Error& error) {
  const std::string message = error.what();
  demand(error.failure() == Failure::input, "bad input is refused as such: " + message);
  demand(message.starts_with(input_folder().path().string()), "a refusal names the file: " + message);
  return false;
}

void check_groups(const detail::GroupedMesh& source, const fs::path& file) {
  const auto is_set_below = [](const std::vector<std::int32_t>& set, Index end) {
    return std::adjacent_find(set.begin(), set.end(), std::greater_equal()) == set.end() &&
           (set.empty() || (set.front() >= 0 && set.back() < end));
  };
  const Mesh& mesh = source.mesh;
  for (const detail::Group& group : source.groups) {
    demand(is_set_below(group.nodes, mesh.node_count()) && is_set_below(group.faces, 6 * mesh.element_count()) &&
               is_set_below(group.elements, mesh.element_count()),
           "a group holds sorted members of its mesh: " + group.name);
    demand(std::ranges::all_of(group.faces, [&](detail::Face face) { return detail::has_face(mesh, face); }),
           "a group holds only faces that its cells have: " + group.name);
  }
  validate(mesh, file.string());
}

/// A family may have millions of samples, which are all made alike.
void check_first_samples(Case problem) {
  for (SampleField* field : {&problem.young, &problem.forces}) {
    if (field->samples() <= 2) continue;
    *field = {2, field->size(), [all = *field](Index sample, std::span<double> values) { all.read(sample, values); }};
  }
  validate(problem);
}

void try_setting(std::string_view line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return;
  Settings settings, copy;
  try {
    settings.set(line.substr(0, equals), line.substr(equals + 1));
  } catch (const Error&) {
    return;
  }
  for (const auto& [name, text] : settings.chosen()) copy.set(name, text);
  demand(copy.chosen() == settings.chosen(), "a setting reads back as it is written: " + std::string(line));
}

}  // namespace

bool deck(std::string_view input) {
  std::string text(input);
  // No include may leave the folder.
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '/' || c == '\\'; }, '_');
  std::istringstream parts(text);
  for (const char* name : {"0.inp", "1.inp", "2.inp"}) {
    std::string part;
    std::getline(parts, part, '\f');
    input_folder().write(name, part);
  }
  const fs::path file = input_folder().path() / "0.inp";
  const bool has_mesh = is_accepted([&] { check_groups(detail::read_deck_mesh(file), file); });
  return is_accepted([&] { validate(detail::read_deck(file)); }) && has_mesh;
}

bool gmsh(std::string_view input) {
  const fs::path file = input_folder().write("input.msh", input);
  return is_accepted([&] { check_groups(detail::read_gmsh(file), file); });
}

bool vtu(std::string_view input) {
  const fs::path file = input_folder().write("input.vtu", input);
  return is_accepted([&] { check_groups(detail::read_vtu(file), file); });
}

bool problem(std::string_view input) {
  std::istringstream lines{std::string(input)};
  std::string line;
  for (int count = 0; count < 8 && std::getline(lines, line); ++count) try_setting(line);
  const std::string mesh = input.starts_with("# deck") ? "mesh = 'mesh.inp'\n" : "mesh = 'mesh.msh'\n";
  const fs::path file = input_folder().write("input.toml", mesh + std::string(input));
  return is_accepted([&] {
    if (!detail::outline_of_problem(file).has_parameters) return check_first_samples(detail::read_problem(file));
    const detail::Problem problem = detail::read_parametric_problem(file);
    const std::vector<double> centre = problem.centre();
    validate(detail::case_of(problem, {detail::Instance::of(problem, centre)}));
    for (const detail::MaterialRule& rule : problem.materials) rule.young.separated(detail::variable::parameters);
  });
}

}  // namespace fempinn::fuzz
