#include <algorithm>
#include <cerrno>
#include <system_error>

#include <unistd.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/hdf5/lzf.hpp>
#include <fempinn/io/hdf5/sources.hpp>

namespace fempinn::detail {
namespace {

bool is_hdf5_attribute(hid_t id) { return H5Iget_type(id) == H5I_ATTR; }

void check_hdf5_value_bytes(const Hdf5Call& call, std::size_t bytes) {
  if (bytes <= limits::text_bytes) return;
  refuse("{} has a value of {} bytes, and the limit is {}", call.object().place(), bytes, limits::text_bytes);
}

hid_t stored_hdf5_type(Hdf5Call& call) {
  const hid_t type = call.hold(is_hdf5_attribute(call.id()) ? H5Aget_type(call.id()) : H5Dget_type(call.id()));
  check_hdf5_value_bytes(call, H5Tget_size(type));
  return type;
}

void read_hdf5_numbers(const Hdf5Object& object, Hdf5Call& call, std::span<double> values, hid_t memory, hid_t stored) {
  const H5T_class_t kind = H5Tget_class(stored_hdf5_type(call));
  if (kind == H5T_BITFIELD) {  // How Julia and PyTables store booleans. HDF5 converts them only to other bit fields.
    std::vector<std::uint8_t> bits(values.size());
    call.read(H5T_NATIVE_B8, bits.data(), memory, stored);
    std::copy(bits.begin(), bits.end(), values.begin());
  } else if (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM) {
    call.read(H5T_NATIVE_DOUBLE, values.data(), memory, stored);
  } else {
    refuse("{} must hold real numbers, but holds {}", object.place(),
           kind == H5T_STRING      ? "text"
           : kind == H5T_COMPOUND  ? "records or complex numbers"
           : kind == H5T_REFERENCE ? "references, as a MATLAB cell array does"
                                   : "values of another kind");
  }
}

std::string read_hdf5_string(Hdf5Call& call, hid_t type) {
  if (call.check(H5Tis_variable_str(type))) {
    char* characters = nullptr;
    call.read(type, static_cast<void*>(&characters));
    std::string text = characters ? characters : "";
    H5free_memory(characters);
    check_hdf5_value_bytes(call, text.size());
    return text;
  }
  std::string text(H5Tget_size(type), '\0');
  call.read(type, text.data());
  return text.erase(text.find_last_not_of(std::string_view("\0 ", 2)) + 1);
}

template <class T>
std::string read_hdf5_scalar(Hdf5Call& call, hid_t type) {
  T value{};
  call.read(type, &value);
  return fmt::format("{}", value);
}

}  // namespace

Hdf5Object Hdf5Object::open(const std::filesystem::path& file, const ReadOptions& options, std::string_view advice) {
  Hdf5Object unopened;
  unopened.file_ = file.string();
  if (access(file.c_str(), R_OK) != 0) {
    refuse("{} cannot be read: {}", file.string(), std::generic_category().message(errno));
  }
  if (!std::filesystem::is_regular_file(file)) refuse("{} is not a file", file.string());
  unopened.sources_ = std::make_shared<Hdf5Sources>(file, options);
  Hdf5Call call(unopened, Hdf5Call::reading);
  if (H5Fis_hdf5(file.c_str()) == 0) refuse("{} is not an HDF5 file{}", file.string(), advice);
  call.check(register_lzf_filter());
  return call.adopt(call.open_file(file), "");
}

std::string Hdf5Object::place() const { return path_.empty() ? file_ : file_ + ": " + path_; }

bool Hdf5Object::is_group() const {
  const Hdf5Silence silence;
  return H5Iget_type(*id_) == H5I_GROUP || H5Iget_type(*id_) == H5I_FILE;
}

std::vector<std::string> Hdf5Object::member_names() const {
  const Hdf5Call call(*this, Hdf5Call::reading);
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* all) -> herr_t {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  call.check(H5Literate(*id_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  if (sources_) sources_->count_members(std::ssize(names), *this);
  return names;
}

bool Hdf5Object::has_member(const std::string& name) const {
  Hdf5Call call(*this, Hdf5Call::reading);
  return sources_ ? sources_->has_link(call, *id_, name) : call.check(H5Lexists(*id_, name.c_str(), H5P_DEFAULT)) > 0;
}

Hdf5Object Hdf5Object::member(const std::string& name) const {
  Hdf5Object unopened = *this;
  unopened.path_ += "/" + name;
  if (!has_member(name)) refuse("{} is missing", unopened.place());
  Hdf5Call call(unopened, Hdf5Call::reading);
  return sources_ ? sources_->open(call, *id_, name)
                  : call.adopt(H5Oopen(*id_, name.c_str(), H5P_DEFAULT), unopened.path_);
}

std::vector<std::string> Hdf5Object::external_files() const {
  const Hdf5Silence silence;
  return sources_ ? sources_->others() : std::vector<std::string>();
}

std::vector<std::string> Hdf5Object::attribute_names() const {
  const Hdf5Call call(*this, Hdf5Call::reading);
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* all) -> herr_t {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  call.check(H5Aiterate2(*id_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  return names;
}

std::optional<Hdf5Object> Hdf5Object::attribute(const std::string& name) const {
  const Hdf5Call call(*this, Hdf5Call::reading);
  if (!call.check(H5Aexists(*id_, name.c_str()))) return std::nullopt;
  return call.adopt(H5Aopen(*id_, name.c_str(), H5P_DEFAULT), (path_.empty() ? "root" : path_) + " attribute " + name);
}

Shape Hdf5Object::shape() const {
  if (is_group()) refuse("{} must be a dataset, but is a group (or a sparse matrix or a struct of MATLAB's)", place());
  Hdf5Call call(*this, Hdf5Call::reading);
  const hid_t space = call.hold(is_hdf5_attribute(*id_) ? H5Aget_space(*id_) : H5Dget_space(*id_));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = call.check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  if (rank > Shape::max_rank) refuse("{} has {} axes, which is too many", place(), rank);
  Shape shape;
  double size = 1;
  for (int axis = 0; axis < rank; ++axis) {
    size *= static_cast<double>(std::max<hsize_t>(extents[axis], 1));
    shape.append(static_cast<Index>(extents[axis]));
  }
  if (size > 0x1p56) refuse("{} declares {:g} values, which is too many", place(), size);
  return shape;
}

std::optional<Shape> Hdf5Object::compressed_chunk() const {
  Shape chunk = shape();
  Hdf5Call call(*this, Hdf5Call::reading);
  const hid_t creation = call.hold(H5Dget_create_plist(*id_));
  if (call.check(H5Pget_nfilters(creation)) == 0) return std::nullopt;
  std::array<hsize_t, Shape::max_rank> extents{};
  call.check(H5Pget_chunk(creation, chunk.rank(), extents.data()));
  for (int axis = 0; axis < chunk.rank(); ++axis) chunk[axis] = static_cast<Index>(extents[axis]);
  return chunk;
}

std::vector<double> Hdf5Object::numbers() const {
  const Shape whole = shape();
  const Index size = whole.size();
  Hdf5Call call(*this, Hdf5Call::reading);
  if (sources_) sources_->count_values(size, *this);
  check_chunks();
  std::vector<double> values(size);
  // HDF5 takes some kilobytes for each chunk that one read touches.
  constexpr Index most_values = Index{1} << 17;
  const std::optional<Shape> chunk = size > most_values && !is_hdf5_attribute(*id_) ? compressed_chunk() : std::nullopt;
  if (chunk) {
    const Index row = whole.inner(0), rows = divide_up(most_values, row * (*chunk)[0]) * (*chunk)[0];
    for (Index first = 0; first < whole[0]; first += rows) {
      const Index count = std::min(rows, whole[0] - first);
      read_slices(0, first, count, std::span(values).subspan(first * row, count * row));
    }
  } else if (size > 0) {
    read_hdf5_numbers(*this, call, values, H5S_ALL, H5S_ALL);
  }
  return values;
}

void Hdf5Object::read_slices(int axis, Index first, Index count, std::span<double> values) const {
  const Shape whole = shape();
  if (std::ssize(values) != (whole.rank() == 0 ? 1 : whole.with(axis, count).size())) {
    refuse("{} has the unexpected shape {}", place(), whole.text());
  }
  Hdf5Call call(*this, Hdf5Call::reading);
  if (whole.rank() == 0) return read_hdf5_numbers(*this, call, values, H5S_ALL, H5S_ALL);
  const std::vector<hsize_t> extents = hdf5_extents(whole.with(axis, count));
  std::vector<hsize_t> start(extents.size());
  start[axis] = first;
  const hid_t stored = call.hold(H5Dget_space(*id_));
  call.check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr));
  // Before, since a changed file may look damaged, and after, since it may have changed meanwhile.
  if (sources_) sources_->require_unchanged();
  read_hdf5_numbers(*this, call, values, call.hold(H5Screate_simple(whole.rank(), extents.data(), nullptr)), stored);
  if (sources_) sources_->require_unchanged();
}

std::string Hdf5Object::text() const {
  const Shape extents = shape();
  Hdf5Call call(*this, Hdf5Call::reading);
  if (!is_hdf5_attribute(*id_)) {
    check_chunks();
    if (attribute("MATLAB_object_decode")) refuse("{} is a MATLAB object; write text in single quotes", place());
    if (const auto matlab_class = attribute("MATLAB_class"); matlab_class && matlab_class->text() == "char") {
      check_hdf5_value_bytes(call, extents.size());
      std::string characters;
      for (const double code : numbers()) characters += code > 0 && code < 128 ? static_cast<char>(code) : '?';
      return characters;
    }
  }
  if (extents.size() != 1) refuse("{} must be one value, but has the shape {}", place(), extents.text());
  const hid_t type = stored_hdf5_type(call);
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_STRING) return read_hdf5_string(call, type);
  if (kind == H5T_FLOAT && H5Tget_size(type) == sizeof(float)) return read_hdf5_scalar<float>(call, H5T_NATIVE_FLOAT);
  if (kind != H5T_INTEGER) return fmt::format("{}", numbers()[0]);
  return H5Tget_sign(type) == H5T_SGN_NONE ? read_hdf5_scalar<std::uint64_t>(call, H5T_NATIVE_UINT64)
                                           : read_hdf5_scalar<std::int64_t>(call, H5T_NATIVE_INT64);
}

int check_format_version(const Hdf5Object& root) {
  const std::optional<Hdf5Object> stated = root.attribute("format_version");
  for (const int version : {first_format_version, second_format_version}) {
    if (!stated || stated->text() == std::to_string(version)) return version;
  }
  refuse("{} has format_version {}, but this fempinn reads versions {} and {}", root.place(), stated->text(),
         first_format_version, second_format_version);
}

}  // namespace fempinn::detail
