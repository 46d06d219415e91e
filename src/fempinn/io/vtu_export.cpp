#include <fempinn/io/vtu_export.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <ostream>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/hdf5.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/io/staged_file.hpp>

namespace fempinn {
namespace {

using detail::Hdf5Object;

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = std::string_view("<>&\"'\t\n\r").find(c) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

void write_base64(std::ostream& stream, std::span<const std::byte> bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text(detail::divide_up<std::size_t>(bytes.size(), 3) * 4, '=');
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - i, 3);
    unsigned group = 0;
    for (std::size_t k = 0; k < count; ++k) group |= std::to_integer<unsigned>(bytes[i + k]) << (16 - 8 * k);
    for (std::size_t k = 0; k <= count; ++k) text[i / 3 * 4 + k] = digits[(group >> (18 - 6 * k)) & 63];
  }
  stream << text;
}

/// Inline and in base64, which keeps the file well-formed XML. Raw appended data would be smaller, but for some sizes
/// of mesh, meshio 5.3 mistakes one array's offset for another's.
template <class T>
void write_vtk_array(std::ostream& stream, const char* name, const std::vector<T>& values, Index components = 1) {
  const char* kind = std::is_floating_point_v<T> ? "Float" : std::is_signed_v<T> ? "Int" : "UInt";
  stream << fmt::format(R"(<DataArray type="{}{}" Name="{}" format="binary")", kind, 8 * sizeof(T), name);
  if (components > 1) stream << fmt::format(R"( NumberOfComponents="{}")", components);
  if (values.size() == 1) stream << R"( NumberOfTuples="1")";  // Field data has no other length.
  stream << '>';
  const std::uint64_t bytes = values.size() * sizeof(T);
  // As one text: some decoders refuse padding between the length and the values.
  std::vector<std::byte> block(sizeof bytes + bytes);
  std::memcpy(block.data(), &bytes, sizeof bytes);
  std::memcpy(block.data() + sizeof bytes, values.data(), bytes);
  write_base64(stream, block);
  stream << "</DataArray>\n";
}

class VtuWriter {
 public:
  VtuWriter(const std::filesystem::path& results, const ReadOptions& options)
      : root_(detail::open_results(results, options)),
        mesh_(detail::read_results_mesh(root_)),
        samples_(root_.member("samples").numbers()),
        sources_(root_.external_files()) {
    sources_.push_back(results.string());
    if (samples_.empty()) detail::refuse("{} holds no samples", root_.place());
    const auto is_number = [](double sample) { return sample >= 0 && sample < detail::limits::samples; };
    if (!std::all_of(samples_.begin(), samples_.end(), is_number) ||
        std::adjacent_find(samples_.begin(), samples_.end()) != samples_.end()) {
      detail::refuse("{}: /samples must hold the numbers of different samples, from 0", root_.place());
    }
  }

  Index count() const { return std::ssize(samples_); }
  Index sample(Index position) const { return static_cast<Index>(samples_[position]); }

  void check_output(const std::filesystem::path& output) const { detail::check_distinct(output, sources_); }

  void save(const std::filesystem::path& vtu, Index position) const {
    check_output(vtu);
    detail::write_staged(vtu, [&](std::ostream& stream) { write(stream, position); });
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
    write_field(stream, "error_bound", {count()}, position);
    write_field(stream, "error_estimate", {count()}, position);
    stream << fmt::format("</FieldData>\n<Piece NumberOfPoints=\"{}\" NumberOfCells=\"{}\">\n", nodes, elements);
    write_grid(stream);

    // VTK's symmetric tensors are in our order: xx, yy, zz, xy, yz, xz.
    stream << fmt::format("<PointData Scalars=\"von_mises\" Tensors=\"stress\"{}>\n",
                          root_.has_member("displacement") ? " Vectors=\"displacement\"" : "");
    write_field(stream, "displacement", {count(), nodes, 3}, position);
    write_field(stream, "stress", {count(), nodes, 6}, position);
    write_field(stream, "von_mises", {count(), nodes}, position);
    write_field(stream, "reaction", {count(), nodes, 3}, position);
    write_field(stream, "internal_force", {count(), nodes, 3}, position);
    if (!mesh_.node_ids.empty()) write_vtk_array(stream, "node_id", mesh_.node_ids);
    stream << "</PointData>\n<CellData>\n";
    write_field(stream, "young", {elements}, std::nullopt);
    write_field(stream, "modulus", {count(), elements}, position);
    write_field(stream, "error_density", {count(), elements}, position);
    if (!mesh_.element_ids.empty()) write_vtk_array(stream, "element_id", mesh_.element_ids);
    stream << "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n";
  }

  void write_grid(std::ostream& stream) const {
    constexpr std::uint8_t vtk_hexahedron = 12;
    std::vector<std::int64_t> offsets(mesh_.element_count());
    for (Index element = 0; element < std::ssize(offsets); ++element) offsets[element] = 8 * (element + 1);
    stream << "<Points>\n";
    write_vtk_array(stream, "points", mesh_.nodes, 3);
    stream << "</Points>\n<Cells>\n";
    write_vtk_array(stream, "connectivity", std::vector<std::int64_t>(mesh_.elements.begin(), mesh_.elements.end()));
    write_vtk_array(stream, "offsets", offsets);
    write_vtk_array(stream, "types", std::vector(offsets.size(), vtk_hexahedron));
    stream << "</Cells>\n";
  }

  /// If the results have it. With no position it is a field that all samples share.
  void write_field(std::ostream& stream, const char* name, const Shape& shape, std::optional<Index> position) const {
    if (!root_.has_member(name)) return;
    const Hdf5Object dataset = root_.member(name);
    if (dataset.shape() != shape) {
      detail::refuse("{} has the shape {}; expected {}", dataset.place(), dataset.shape().text(), shape.text());
    }
    if (!position) return write_vtk_array(stream, name, dataset.numbers());
    dataset.check_chunks();
    std::vector<double> values(shape.inner(0));
    dataset.read_slices(0, *position, 1, values);
    write_vtk_array(stream, name, values, shape.rank() == 3 ? shape[2] : 1);
  }

  Hdf5Object root_;
  Mesh mesh_;
  std::vector<double> samples_;
  std::vector<std::string> sources_;
};

}  // namespace

void export_vtu(const std::filesystem::path& results, const std::filesystem::path& vtu, Index position,
                const ReadOptions& options) {
  const VtuWriter writer(results, options);
  if (position < 0 || position >= writer.count()) {
    detail::refuse("{} has no sample at position {}: it holds {}, at 0 to {}", results.string(), position,
                   writer.count(), writer.count() - 1);
  }
  writer.save(vtu, position);
}

Index export_series(const std::filesystem::path& results, const std::filesystem::path& pvd,
                    const ReadOptions& options) {
  const VtuWriter writer(results, options);
  writer.check_output(pvd);
  detail::write_staged(pvd, [&](std::ostream& index) {
    const std::filesystem::path folder = pvd.parent_path() / pvd.stem();
    std::error_code error;
    std::filesystem::create_directory(folder, error);
    if (error) detail::refuse("the folder {} cannot be made: {}", folder.string(), error.message());

    index << "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
    for (Index position = 0; position < writer.count(); ++position) {
      const std::string name = fmt::format("{:04}.vtu", position);
      writer.save(folder / name, position);
      index << fmt::format("<DataSet timestep=\"{}\" file=\"{}/{}\"/>\n", writer.sample(position),
                           xml_escaped(pvd.stem().string()), name);
    }
    index << "</Collection>\n</VTKFile>\n";
  });
  return writer.count();
}

}  // namespace fempinn
