#include <fempinn/io/problem/problem_file.hpp>

#include <map>

#include <fempinn/io/abaqus/deck_mesh.hpp>
#include <fempinn/io/gmsh/gmsh.hpp>
#include <fempinn/io/hdf5/stored_physics.hpp>
#include <fempinn/io/model/conversion_advice.hpp>
#include <fempinn/io/problem/family.hpp>
#include <fempinn/io/problem/image_cases.hpp>
#include <fempinn/io/problem/tables.hpp>
#include <fempinn/io/vtu/vtu.hpp>
#include <fempinn/mesh/slab.hpp>
#include <fempinn/mesh/touching/patch.hpp>

namespace fempinn::detail {
namespace {

Settings read_settings_table(const TomlValue& table) {
  if (table.kind != TomlValue::Kind::table) refuse_at(table.place, "'settings' must be a table: [settings]");
  Settings settings;
  for (const TomlValue& item : table.items) {
    std::string value;
    for (const TomlValue& part :
         item.key == "fields" || item.key == "load_factors" ? item.each() : std::span(&item, 1)) {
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

/// Limits the number of selections, since each takes a pass over the mesh.
void check_selection_count(const TomlValue& file) {
  std::size_t count = 0;
  for (const TomlValue& kind : file.items) {
    for (const TomlValue& table : kind.each()) {
      const TomlValue* where = table.find(kind.key == "material" ? "region" : "on");
      count += where                                                                    ? where->each().size()
               : kind.key == "load" || kind.key == "output" || kind.key == "constraint" ? 1
                                                                                        : 0;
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

GroupedMesh grouped_mesh_of(ProblemText given) {
  GroupedMesh source{.mesh = std::move(*given.mesh), .is_slab = given.is_slab};
  validate(source.mesh, "the mesh");
  std::map<std::string, Group> groups;
  const auto add = [&](auto& sets, std::vector<std::int32_t> Group::*members, Index end) {
    for (auto& [name, rows] : sets) {
      make_set(rows);
      if (!rows.empty() && (rows.front() < 0 || rows.back() >= end))
        refuse("the set {} has a row that the mesh lacks", excerpt(name));
      groups[name].name = name;
      groups[name].*members = std::move(rows);
    }
  };
  add(given.node_sets, &Group::nodes, source.mesh.node_count());
  add(given.element_sets, &Group::elements, source.mesh.element_count());
  if (source.is_slab) validate_slab(source.mesh);
  const std::vector<std::int32_t> bases = source.is_slab ? slab_bases(source.mesh) : std::vector<std::int32_t>();
  for (auto& [name, group] : groups) {
    if (source.is_slab) add_nodes_above(bases, group.nodes);
    make_set(group.nodes);
  }
  const std::vector<Face> outer = given.surfaces.empty() ? std::vector<Face>() : free_faces(source.mesh);
  for (const std::string& name : given.surfaces) {
    Group& group = groups[name];
    const auto is_member = [&](std::int32_t node) { return std::ranges::binary_search(group.nodes, node); };
    std::ranges::copy_if(outer, std::back_inserter(group.faces), [&](Face face) {
      return (!source.is_slab || face % element_sides >= 2) &&
             std::ranges::all_of(FaceNodes(source.mesh, face), is_member);
    });
  }
  for (auto& [name, group] : groups) source.groups.push_back(std::move(group));
  return source;
}

void refuse_family(const TomlValue& file) {
  if (const TomlValue* table = file.find("family")) {
    refuse_at(table->place, "a [family] draws its own samples, so it cannot be used with [parameters] or with points");
  }
}

/// The tables of one kind, or those of them that act on one unknown.
TomlValue tables_of(const TomlValue& file, std::string_view kind, std::optional<Unknown> only = {}) {
  const TomlValue* all = file.find(kind);
  TomlValue some{std::string(kind), all ? all->place : file.place, TomlValue::Kind::list};
  for (const TomlValue& table : all ? all->each() : std::span<const TomlValue>()) {
    if (!only || acts_on_scalar(table, kind) == (only == Unknown::scalar)) some.items.push_back(table);
  }
  return some;
}

void read_plane(const TomlValue& file, GroupedMesh& source, Case& base) {
  const TomlValue *plane = file.find("plane"), *thickness = file.find("thickness");
  if (!source.is_slab && !plane) {
    if (thickness) refuse_at(thickness->place, "only a two-dimensional mesh has a 'thickness'");
    return;
  }
  if (!plane && base.unknown == Unknown::displacement) {
    refuse_at(file.place,
              "the mesh is two-dimensional, so the top of the file needs plane = \"stress\" or plane = \"strain\"");
  }
  base.plane = plane ? plane_named(plane->text(), plane->place.text()) : Plane::strain;
  try {
    if (!std::exchange(source.is_slab, true)) validate_slab(source.mesh);
  } catch (const Error& error) {
    refuse_at(plane->place, "{}", error.what());
  }
  if (thickness && thickness->real() <= 0) refuse_at(thickness->place, "'thickness' must be positive");
  if (thickness) set_thickness(source.mesh, thickness->real());
}

/// With `only`, the file has both heat and stress.
void read_rules(const TomlValue& file, const Mesh& mesh, Selector& selector, ControlNodes& controls,
                std::optional<Unknown> only, Problem& problem) {
  if (const TomlValue* tables = file.find("material")) {
    read_material_tables(*tables, mesh, selector, problem);
  } else if (problem.base.settings.formulation != Formulation::equilibrium) {
    refuse_at(file.place, "there is no [[material]]; only formulation = \"equilibrium\" in [settings] needs none");
  }
  read_support_tables(tables_of(file, "support", only), mesh, selector, controls, problem);
  read_load_tables(tables_of(file, "load", only), mesh, selector, problem);
  read_constraint_tables(tables_of(file, "constraint"), mesh, selector, controls, problem);
}

Case case_of_source(const TomlValue& file, const std::filesystem::path& path, ProblemText given) {
  if (given.mesh || (!file.find("image") && given.images.empty()))
    return case_of_file(file, path, mesh_of_one_sample(file, path, std::move(given)));
  return case_of_images(file, path, ImageFamily(file, path, std::move(given.images)));
}

}  // namespace

Problem problem_of(const TomlValue& file, const std::filesystem::path& path, std::optional<GroupedMesh> given) {
  file.allow_keys({"mesh", "plane", "thickness", "parameters", "shape", "material", "support", "load", "constraint",
                   "output", "family", "settings", "image"});
  check_selection_count(file);

  Problem problem;
  Case& base = problem.base;
  base.name = path.string();
  base.settings = settings_of_file(file);
  if (const TomlValue* table = file.find("parameters")) read_parameters_table(*table, problem);

  if (given && file.find("mesh"))
    refuse_at(file.at("mesh").place, "a mesh is named, and another mesh or an image is given");
  GroupedMesh source = given ? std::move(*given) : read_named_mesh(file.at("mesh"), path.parent_path());
  if (!source.voxel_values.empty() && !base.settings.element) base.settings.element = ElementKind::full;
  if (problem.parameters.empty() && !file.find("output")) problem.voxel_values = source.voxel_values;
  const TomlValue materials = tables_of(file, "material");
  const auto has_laws_for = [&](Unknown unknown) {
    return std::ranges::any_of(materials.items, [&](const TomlValue& table) { return has_law_for(table, unknown); });
  };
  if (has_laws_for(Unknown::scalar) && !has_laws_for(Unknown::displacement)) base.unknown = Unknown::scalar;
  read_plane(file, source, base);
  if (const TomlValue* table = file.find("shape")) read_shape_table(*table, problem);
  Selector selector(source);
  ControlNodes controls(source.mesh);
  std::shared_ptr<Problem> heat;
  const bool is_heated = !tables_of(file, "support", Unknown::scalar).items.empty() ||
                         !tables_of(file, "load", Unknown::scalar).items.empty();
  if (base.unknown == Unknown::displacement && has_laws_for(Unknown::scalar) && is_heated) {
    heat = std::make_shared<Problem>(problem);
    heat->base.unknown = Unknown::scalar;
    read_rules(file, source.mesh, selector, controls, Unknown::scalar, *heat);
    problem.heat = heat;
  }
  base.notes = source.notes;
  base.sources = source.sources;
  base.sources.push_back(base.name);
  read_rules(file, source.mesh, selector, controls, heat ? std::optional(Unknown::displacement) : std::nullopt,
             problem);
  if (const TomlValue* tables = file.find("output")) read_output_tables(*tables, source.mesh, selector, problem);
  base.mesh = std::move(source.mesh);
  controls.append_to(base.mesh);
  if (!base.initial_temperature.empty())
    base.initial_temperature.resize(base.mesh.node_count(), base.initial_temperature[0]);
  if (heat) heat->base.mesh = base.mesh;
  const bool has_temperatures = base.unknown == Unknown::scalar || heat || !problem.temperatures.empty();
  if (const TomlValue* table = file.find("parameters"); table && has_temperatures && table->find("temperature"))
    refuse_at(table->at("temperature").place,
              "this problem has a field of temperature, so the parameter needs another name");
  return problem;
}

Case case_of_file(const TomlValue& file, const std::filesystem::path& path, std::optional<GroupedMesh> given) {
  if (const TomlValue* table = file.find("parameters"); table && !table->items.empty()) {
    refuse_at(table->place,
              "a problem with [parameters] is not one case. Give it to run, or to solve with a table of --points; in a "
              "program, open it as a ParametricModel, or in Python as a fempinn.Predictor");
  }
  Problem problem = problem_of(file, path, std::move(given));
  if (!problem.outputs.empty()) problem.base.notes.emplace_back("a case has no outputs, so [[output]] is left out");
  return case_of(problem, {Instance::of(problem, {})}, [&](std::vector<SparseLoad> loads, Case& made) {
    if (const TomlValue* table = file.find("family")) make_family(*table, std::move(loads), made);
  });
}

std::optional<GroupedMesh> mesh_of_one_sample(const TomlValue& file, const std::filesystem::path& path,
                                              ProblemText given) {
  if (given.mesh && (file.find("image") || !given.images.empty()))
    refuse("{} has both a mesh and an image", path.string());
  if (given.mesh) return grouped_mesh_of(std::move(given));
  if (!file.find("image") && given.images.empty()) return std::nullopt;
  const ImageFamily family(file, path, std::move(given.images));
  if (family.size() > 1)
    refuse("{}: several images are a family, so they cannot be used with [parameters] or [[output]]", path.string());
  std::vector<Image> images;
  return family.mesh(std::array<Index, 1>{}, images);
}

Settings settings_of_file(const TomlValue& file) {
  const TomlValue* table = file.find("settings");
  return table ? read_settings_table(*table) : Settings();
}

Case read_problem(const std::filesystem::path& path) {
  const std::string name = path.string();
  return case_of_source(read_toml(name), path, {});
}

Case parse_problem(ProblemText given) {
  const std::string name = "the problem";
  const TomlValue file = parse_toml(given.text, name);
  Case problem = case_of_source(file, name, std::move(given));
  std::erase(problem.sources, name);
  return problem;
}

ProblemOutline outline_of_problem(const std::filesystem::path& path) {
  const std::string name = path.string();
  const TomlValue file = read_toml(name);
  const TomlValue* parameters = file.find("parameters");
  return {parameters && !parameters->items.empty(), file.find("output") && !file.find("family"),
          file.find("image") && !file.find("support") && !file.find("load") && !file.find("constraint")};
}

Problem read_parametric_problem(const std::filesystem::path& path) {
  const std::string name = path.string();
  const TomlValue file = read_toml(name);
  refuse_family(file);
  return problem_of(file, path, mesh_of_one_sample(file, path, {}));
}

Problem parse_parametric_problem(ProblemText given) {
  const std::string name = "the problem";
  const TomlValue file = parse_toml(given.text, name);
  refuse_family(file);
  Problem problem = problem_of(file, name, mesh_of_one_sample(file, name, std::move(given)));
  std::erase(problem.base.sources, name);
  return problem;
}

}  // namespace fempinn::detail
