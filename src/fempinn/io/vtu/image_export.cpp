#include <fempinn/io/vtu/image_export.hpp>

#include <bit>
#include <cmath>

#include <fempinn/case/image.hpp>
#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/results_reading.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/io/vtu/data_array.hpp>
#include <fempinn/io/vtu/export.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {
namespace detail {
namespace {

struct VoxelBox {
  Image::Counts counts{};
  Image::Spacing spacing{}, origin{};

  Index size(Location location) const {
    const Index more = location == Location::node ? 1 : 0;
    return (counts[0] + more) * (counts[1] + more) * (counts[2] + more);
  }

  /// `write_data` writes the arrays of one location.
  template <class Writer>
  void write(std::ostream& stream, const Writer& write_data) const {
    const std::string extent = fmt::format("0 {} 0 {} 0 {}", counts[0], counts[1], counts[2]);
    stream << fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{}Endian" header_type="UInt64">
<ImageData WholeExtent="{}" Origin="{} {} {}" Spacing="{} {} {}">
<Piece Extent="{}">
<PointData>
)",
                          std::endian::native == std::endian::little ? "Little" : "Big", extent, origin[0], origin[1],
                          origin[2], spacing[0], spacing[1], spacing[2], extent);
    write_data(Location::node);
    stream << "</PointData>\n<CellData>\n";
    write_data(Location::element);
    stream << "</CellData>\n</Piece>\n</ImageData>\n</VTKFile>\n";
  }
};

/// Adds the mean gradient to a periodic fluctuation, at all the nodes of the box.
std::vector<double> whole_field(const VoxelBox& box, std::span<const double> fluctuation, int load, Index components) {
  const auto [width, height, depth] = box.counts;
  std::vector<double> values;
  for (Index node = 0; node < box.size(Location::node); ++node) {
    const std::array at{node % (width + 1), node / (width + 1) % (height + 1), node / (width + 1) / (height + 1)};
    const Index voxel = (at[2] % depth * height + at[1] % height) * width + at[0] % width;
    const int first = load % 3, second = load < 3 ? load : (load + 1) % 3;
    const auto half = [&](int axis) { return static_cast<double>(at[axis]) * box.spacing[axis] / 2; };
    for (int c = 0; c < components; ++c) {
      values.push_back(fluctuation[components * voxel + c] + (c == first || components == 1 ? half(second) : 0) +
                       (c == second || components == 1 ? half(first) : 0));
    }
  }
  return values;
}

void write_cell_fields(std::ostream& stream, const Hdf5Object& root, Index position) {
  if (!root.has_member("fields"))
    refuse("{} has no local fields; homogenize writes those that --fields names", root.place());
  const bool is_scalar = root.has_member("conductivity");
  const Index loads = is_scalar ? 3 : 6, count = loads * std::ssize(root.member("fields").member_names());
  if (position < 0 || position >= count)
    refuse("{} has no load at position {}: it holds {}, at 0 to {}", root.place(), position, count, count - 1);
  const auto load = static_cast<int>(position % loads);
  const Hdf5Object sample = root.member("fields").member(std::to_string(position / loads)),
                   group = sample.member(cell_load_name(load, is_scalar));
  const std::vector<std::string> names = group.member_names();
  const std::vector<double> spacing = sample.member("spacing").numbers();
  const Shape shape = names.empty() ? Shape{} : group.member(names[0]).shape();
  if (spacing.size() != 3 || shape.rank() < 3) refuse("{} holds no image", group.place());
  const VoxelBox box{{shape[2], shape[1], shape[0]}, {spacing[0], spacing[1], spacing[2]}};
  const Index voxels = check_image_box(group.place(), box.counts, box.spacing);
  box.write(stream, [&](Location location) {
    for (const ResultField& field : result_fields) {
      const bool is_unknown = field.view == &SampleResult::displacement || field.view == &SampleResult::temperature;
      if (!group.has_member(field.name) || is_unknown != (location == Location::node)) continue;
      const std::vector<double> values = group.member(field.name).numbers();
      if (std::ssize(values) != voxels * field.components)
        refuse("{}/{} has another size than the image", group.place(), field.name);
      write_vtk_array(stream, field.name, is_unknown ? whole_field(box, values, load, field.components) : values,
                      field.components);
    }
  });
}

/// A mesh whose elements are all voxels of one box.
class VoxelMesh {
 public:
  VoxelMesh(const Mesh& mesh, const std::string& name) : places_{std::vector<Index>(mesh.node_count(), -1), {}} {
    const Bounds whole = bounds(mesh);
    Bounds first;
    for (const Index node : mesh.nodes_of(0)) first.include(&mesh.nodes[3 * node]);
    for (int axis = 0; axis < 3; ++axis) {
      const double length = whole.high[axis] - whole.low[axis];
      box_.counts[axis] = std::llround(std::min<double>(length / (first.high[axis] - first.low[axis]), limits::voxels));
      box_.spacing[axis] = length / static_cast<double>(box_.counts[axis]);
      box_.origin[axis] = whole.low[axis];
    }
    require_memory(200.0 * static_cast<double>(check_image_box(name, box_.counts, box_.spacing)), name);
    for (Index element = 0; element < mesh.element_count(); ++element) {
      if (!place(mesh, element))
        refuse("{}: element {} is not a voxel like the others, so the results are no image; export them as .vtu", name,
               mesh.element_name(element));
    }
  }

  void write(std::ostream& stream, const Hdf5Object& root, Index position) const {
    constexpr std::uint8_t hidden_cell = 32;
    const Index count = root.member("samples").shape().size();
    if (position < 0 || position >= count)
      refuse("{} has no sample at position {}: it holds {}, at 0 to {}", root.place(), position, count, count - 1);
    box_.write(stream, [&](Location location) {
      const std::vector<Index>& places = places_[static_cast<int>(location)];
      for (const ResultField& field : result_fields) {
        if (field.location != location || !root.has_member(field.name)) continue;
        const Hdf5Object dataset = root.member(field.name);
        std::vector<double> own(places.size() * field.components), values(box_.size(location) * field.components);
        if (dataset.shape().size() != count * std::ssize(own) || dataset.shape()[0] != count)
          refuse("{} does not fit the mesh", dataset.place());
        dataset.check_chunks();
        dataset.read_slices(0, position, 1, own);
        for (Index k = 0; k < std::ssize(places); ++k) {
          if (places[k] >= 0)
            std::copy_n(&own[k * field.components], field.components, &values[places[k] * field.components]);
        }
        write_vtk_array(stream, field.name, values, field.components);
      }
      if (location == Location::node) return;
      std::vector<std::uint8_t> ghosts(box_.size(location), hidden_cell);
      for (const Index place : places) ghosts[place] = 0;
      write_vtk_array(stream, "vtkGhostType", ghosts);
    });
  }

 private:
  bool place(const Mesh& mesh, Index element) {
    Image::Counts low = box_.counts, high{};
    for (const Index node : mesh.nodes_of(element)) {
      Image::Counts at;
      for (int axis = 0; axis < 3; ++axis) {
        const double steps = (mesh.nodes[3 * node + axis] - box_.origin[axis]) / box_.spacing[axis];
        at[axis] = std::llround(steps);
        if (std::abs(steps - static_cast<double>(at[axis])) > 1e-4) return false;
        low[axis] = std::min(low[axis], at[axis]);
        high[axis] = std::max(high[axis], at[axis]);
      }
      places_[0][node] = (at[2] * (box_.counts[1] + 1) + at[1]) * (box_.counts[0] + 1) + at[0];
    }
    places_[1].push_back((low[2] * box_.counts[1] + low[1]) * box_.counts[0] + low[0]);
    return mesh.nodes_of(element).size() == 8 && high == Image::Counts{low[0] + 1, low[1] + 1, low[2] + 1};
  }

  VoxelBox box_;
  std::array<std::vector<Index>, 2> places_;  ///< The places in the box of the nodes, and of the elements.
};

}  // namespace
}  // namespace detail

void export_vti(const std::filesystem::path& results, const std::filesystem::path& vti, Index position,
                const ReadOptions& options, const Observer& observer) {
  using namespace detail;
  const Hdf5Object root = Hdf5Object::open(results, options);
  check_format_version(root);
  check_distinct(vti, std::array{results.string()});
  write_staged(
      vti,
      [&](std::ostream& stream) {
        if (root.has_member("gap")) return write_cell_fields(stream, root, position);
        VoxelMesh(read_results_mesh(open_results(results, options)), results.string()).write(stream, root, position);
      },
      observer);
}

}  // namespace fempinn
