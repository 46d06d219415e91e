#include <fempinn/io/problem/problem_file.hpp>

#include <optional>

#include <fempinn/case/quadratic_forces.hpp>
#include <fempinn/fem/hex8/locking.hpp>
#include <fempinn/io/abaqus/deck_mesh.hpp>
#include <fempinn/io/gmsh/gmsh.hpp>
#include <fempinn/io/model/conversion_advice.hpp>
#include <fempinn/io/problem/tables.hpp>
#include <fempinn/io/vtu/vtu.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>

namespace fempinn::detail {
namespace {

Settings read_settings_table(const TomlValue& table) {
  if (table.kind != TomlValue::Kind::table) refuse_at(table.place, "'settings' must be a table: [settings]");
  Settings settings;
  for (const TomlValue& item : table.items) {
    std::string value;
    for (const TomlValue& part : item.key == "fields" ? item.each() : std::span(&item, 1)) {
      value += (value.empty() ? "" : ",") + part.text();
    }
    try {
      settings.set(item.key, value);
    } catch (const Error& error) {
      refuse_at(item.place, "{}", error.what());
    }
  }
  return settings;
}

/// Each takes a pass over the mesh.
void check_selection_count(const TomlValue& file) {
  std::size_t count = 0;
  for (const TomlValue& kind : file.items) {
    for (const TomlValue& table : kind.each()) {
      const TomlValue* where = table.find(kind.key == "material" ? "region" : "on");
      count += where ? where->each().size() : kind.key == "load" ? 1 : 0;
      if (count > limits::selections) {
        refuse_at(table.place, "the file selects more than {} groups, planes and boxes", limits::selections);
      }
    }
  }
}

GroupedMesh read_named_mesh(const TomlValue& name, const std::filesystem::path& folder) {
  const std::filesystem::path path = path_from(folder, name.text());
  const std::string extension = upper_case(path.extension().string());
  const auto read = extension == ".INP"             ? read_deck_mesh
                    : extension == ".VTU"           ? read_vtu
                    : extension.starts_with(".MSH") ? read_gmsh
                                                    : nullptr;
  if (!read) {
    refuse_at(name.place, "the mesh must be a Gmsh file (.msh), a VTU file (.vtu) or a deck (.inp), but is {}. {}",
              excerpt(name.text()), conversion_advice(path));
  }
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    refuse_at(name.place, "the mesh {} does not exist; its path is relative to the problem file", path.string());
  }
  GroupedMesh source = read(path);
  validate(source.mesh, path.string());
  return source;
}

}  // namespace

Case read_problem(const std::filesystem::path& path) {
  const std::string name = path.string();
  const TomlValue file = read_toml(name);
  file.allow_keys({"mesh", "material", "support", "load", "family", "settings"});
  check_selection_count(file);

  Case problem;
  problem.name = name;
  if (const TomlValue* table = file.find("settings")) problem.settings = read_settings_table(*table);
  GroupedMesh source = read_named_mesh(file.at("mesh"), path.parent_path());
  problem.notes = source.notes;
  problem.sources = source.sources;
  problem.sources.push_back(name);

  Selector selector(source);
  if (const TomlValue* tables = file.find("material")) {
    read_material_tables(*tables, source.mesh, selector, problem);
  } else if (problem.settings.formulation != Formulation::equilibrium) {
    refuse_at(file.place, "there is no [[material]]; only formulation = \"equilibrium\" in [settings] needs none");
  }
  if (const TomlValue* tables = file.find("support")) read_support_tables(*tables, source.mesh, selector, problem);
  std::vector<SparseLoad> loads;
  // The element may still be chosen after reading, so loads are integrated for the quadratic cells that may be solved.
  std::optional<Mesh> raised;
  if (const TomlValue* tables = file.find("load")) {
    if (has_locking_cells(source.mesh)) raised = quadratic_mesh(source.mesh);
    loads = read_load_tables(*tables, raised ? *raised : source.mesh, selector, problem);
  }

  problem.mesh = std::move(source.mesh);
  if (const TomlValue* table = file.find("family")) make_family(*table, std::move(loads), problem);
  if (raised) adopt_quadratic_forces(problem, *raised);
  return problem;
}

}  // namespace fempinn::detail
