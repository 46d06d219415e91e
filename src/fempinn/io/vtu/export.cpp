#include <fempinn/io/vtu/export.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <ostream>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/fem/recovery/nodal_stress.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/io/hdf5/stored_sides.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/io/results_reading.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/io/vtu/data_array.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn {
namespace {

using detail::Hdf5Object;
using detail::write_vtk_array;

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = std::string_view("<>&\"'\t\n\r").find(c) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

using Stress = detail::Voigt<double>;

/// The points of an export: the nodes, and after them a copy of a node for each of its less stressed sides.
struct SplitPoints {
  std::vector<std::int64_t> corners;  ///< The point at each position in Mesh::elements.
  std::vector<Index> copied;          ///< The node of each copy.
  std::vector<Stress> stresses;       ///< The stress of each copy.

  template <class T>
  std::vector<T> with_copies(std::vector<T> values, Index components) const {
    values.reserve(values.size() + components * copied.size());
    for (const Index node : copied) {
      for (Index k = 0; k < components; ++k) values.push_back(values[components * node + k]);
    }
    return values;
  }
};

SplitPoints split_points(const Mesh& mesh, const std::vector<detail::SideCorner>& corners) {
  SplitPoints points{{mesh.elements.begin(), mesh.elements.end()}};
  std::map<std::pair<Index, std::array<std::uint64_t, 6>>, Index> copies;
  for (const auto& [corner, stress] : corners) {
    const Index node = mesh.elements[corner], next = mesh.node_count() + std::ssize(points.copied);
    const auto [copy, is_new] = copies.try_emplace({node, std::bit_cast<std::array<std::uint64_t, 6>>(stress)}, next);
    points.corners[corner] = copy->second;
    if (!is_new) continue;
    points.copied.push_back(node);
    points.stresses.push_back(stress);
  }
  return points;
}

class VtuWriter {
 public:
  VtuWriter(const std::filesystem::path& results, const ReadOptions& options)
      : root_(detail::open_results(results, options)),
        mesh_(detail::read_results_mesh(root_)),
        samples_(root_.member("samples").numbers()),
        sources_(root_.external_files()),
        members_(root_.member_names()) {
    sources_.push_back(results.string());
    if (samples_.empty())
      detail::refuse(
          "{} holds no samples. For the fields of a reduced model, export what predict writes with -o NAME.h5",
          root_.place());
    const auto is_number = [](double sample) { return sample >= 0 && sample < detail::limits::samples; };
    if (!std::all_of(samples_.begin(), samples_.end(), is_number) ||
        std::adjacent_find(samples_.begin(), samples_.end()) != samples_.end()) {
      detail::refuse("{}: /samples must hold the numbers of different samples, from 0", root_.place());
    }
  }

  Index count() const { return std::ssize(samples_); }
  Index sample(Index position) const { return static_cast<Index>(samples_[position]); }

  void check_output(const std::filesystem::path& output) const { detail::check_distinct(output, sources_); }

  void save(const std::filesystem::path& vtu, Index position, const Observer& observer,
            bool is_one_of_many = false) const {
    check_output(vtu);
    detail::write_staged(
        vtu, [&](std::ostream& stream) { write(stream, position); }, observer, is_one_of_many);
  }

 private:
  void write(std::ostream& stream, Index position) const {
    const Index nodes = mesh_.node_count(), elements = mesh_.element_count();
    stream << fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{}Endian" header_type="UInt64">
<UnstructuredGrid>
<FieldData>
)",
                          std::endian::native == std::endian::little ? "Little" : "Big");
    write_vtk_array(stream, "sample", std::vector{sample(position)});
    for (const detail::ResultFigure& figure : detail::result_figures) {
      if (has(figure.name)) write_vtk_array(stream, figure.name, read_sample(figure.name, {}, position));
    }
    const SplitPoints points = split_points(mesh_, detail::read_sides(root_, mesh_, count(), position));
    stream << fmt::format("</FieldData>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n",
                          nodes + std::ssize(points.copied), elements);
    write_grid(stream, has("nodes") ? read_sample("nodes", {nodes, 3}, position) : mesh_.nodes, points);

    // VTK's symmetric tensors are in our order: xx, yy, zz, xy, yz, xz.
    const auto active = [&](const char* kind, const char* name) {
      return has(name) ? fmt::format(R"( {}="{}")", kind, name) : "";
    };
    stream << "<PointData" << active("Scalars", has("von_mises") ? "von_mises" : "temperature")
           << active("Tensors", "stress") << active("Vectors", "displacement") << ">\n";
    write_fields(stream, detail::Location::node, position, points);
    if (!mesh_.node_ids.empty()) write_vtk_array(stream, "node_id", points.with_copies(mesh_.node_ids, 1));
    stream << "</PointData>\n<CellData>\n";
    for (const char* name : {"young", "young_uncertainty"}) {
      if (has(name)) write_vtk_array(stream, name, dataset(name, {elements}).numbers());
    }
    write_fields(stream, detail::Location::element, position, points);
    if (!mesh_.element_ids.empty()) write_vtk_array(stream, "element_id", mesh_.element_ids);
    stream << "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
  }

  /// A problem whose shape changes gives each sample nodes of its own.
  void write_grid(std::ostream& stream, const std::vector<double>& nodes, const SplitPoints& points) const {
    std::vector<std::int64_t> connectivity, offsets;
    std::vector<std::uint8_t> types;
    connectivity.reserve(points.corners.size());
    for (Index element = 0; element < mesh_.element_count(); ++element) {
      const detail::Cell& cell = detail::cell_of(mesh_, element);
      const detail::FileCode& code = cell.definition().vtk;
      const std::size_t first = connectivity.size();
      connectivity.resize(first + cell.node_count());
      for (int node = 0; node < cell.node_count(); ++node) {
        connectivity[first + code.place_of(node)] = points.corners[mesh_.width * element + node];
      }
      offsets.push_back(std::ssize(connectivity));
      types.push_back(static_cast<std::uint8_t>(code.type));
    }
    stream << "<Points>\n";
    write_vtk_array(stream, "points", points.with_copies(nodes, 3), 3);
    stream << "</Points>\n<Cells>\n";
    write_vtk_array(stream, "connectivity", connectivity);
    write_vtk_array(stream, "offsets", offsets);
    write_vtk_array(stream, "types", types);
    stream << "</Cells>\n";
  }

  /// Writes those fields at a location that the results have.
  void write_fields(std::ostream& stream, detail::Location location, Index position, const SplitPoints& points) const {
    for (const detail::ResultField& field : detail::result_fields) {
      if (field.location != location || !has(field.name)) continue;
      std::vector<double> values =
          read_sample(field.name, field.shape(mesh_.node_count(), mesh_.element_count()), position);
      if (field.view == &SampleResult::stress) {
        for (const Stress& stress : points.stresses) values.insert(values.end(), stress.values, stress.values + 6);
      } else if (field.view == &SampleResult::von_mises) {
        for (const Stress& stress : points.stresses) values.push_back(std::sqrt(detail::squared_von_mises(stress)));
      } else if (field.view == &SampleResult::reaction || field.view == &SampleResult::internal_force ||
                 field.view == &SampleResult::heat_reaction) {
        values.resize(values.size() +
                      field.components * points.copied.size());  // Each force counts once in a sum over the points.
      } else if (location == detail::Location::node) {
        values = points.with_copies(std::move(values), field.components);
      }
      write_vtk_array(stream, field.name, values, field.components);
    }
  }

  bool has(const char* name) const { return std::ranges::count(members_, name) > 0; }

  /// It stays open, since opening one takes longer than writing a small sample.
  const Hdf5Object& dataset(const char* name, const Shape& shape) const {
    if (const auto known = datasets_.find(name); known != datasets_.end()) return known->second;
    const Hdf5Object found = root_.member(name);
    if (found.shape() != shape) {
      detail::refuse("{} has the shape {}; expected {}", found.place(), found.shape().text(), shape.text());
    }
    found.check_chunks();
    return datasets_[name] = found;
  }

  std::vector<double> read_sample(const char* name, const Shape& sample, Index position) const {
    Shape shape{count()};
    for (const Index extent : sample) shape.append(extent);
    std::vector<double> values(sample.size());
    dataset(name, shape).read_slices(0, position, 1, values);
    return values;
  }

  Hdf5Object root_;
  Mesh mesh_;
  std::vector<double> samples_;
  std::vector<std::string> sources_, members_;
  mutable std::map<std::string, Hdf5Object> datasets_;
};

}  // namespace

void export_vtu(const std::filesystem::path& results, const std::filesystem::path& vtu, Index position,
                const ReadOptions& options, const Observer& observer) {
  const VtuWriter writer(results, options);
  if (position < 0 || position >= writer.count()) {
    detail::refuse("{} has no sample at position {}: it holds {}, at 0 to {}", results.string(), position,
                   writer.count(), writer.count() - 1);
  }
  writer.save(vtu, position, observer);
}

Index export_series(const std::filesystem::path& results, const std::filesystem::path& pvd, const ReadOptions& options,
                    const Observer& observer) {
  const VtuWriter writer(results, options);
  writer.check_output(pvd);
  const auto write_index = [&](std::ostream& index) {
    const std::filesystem::path folder = pvd.parent_path() / pvd.stem();
    std::error_code error;
    std::filesystem::create_directory(folder, error);
    if (error) detail::refuse("the folder {} cannot be made: {}", folder.string(), error.message());

    index << "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
    for (Index position = 0; position < writer.count(); ++position) {
      const std::string name = fmt::format("{:04}.vtu", position);
      writer.save(folder / name, position, observer, true);
      index << fmt::format("<DataSet timestep=\"{}\" file=\"{}/{}\"/>\n", writer.sample(position),
                           xml_escaped(pvd.stem().string()), name);
    }
    detail::sync_file_system(folder);
    index << "</Collection>\n</VTKFile>\n";
  };
  detail::write_staged(pvd, write_index, observer);
  return writer.count();
}

}  // namespace fempinn
