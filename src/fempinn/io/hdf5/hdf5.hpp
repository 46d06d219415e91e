// The part of HDF5 that fempinn uses. Every failure is an Error of one line; HDF5 itself prints nothing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/core/shape.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn::detail {

/// The values of the root attribute `format_version`. A file has the second only if a reader of the first could misread
/// it: if it has other cells than eight-node hexahedra, or laws, a scalar unknown or constraints.
inline constexpr int first_format_version = 1;
inline constexpr int second_format_version = 2;

/// Dense row-major values in memory, stored in the type that they have.
struct Hdf5Values {
  enum class Type { uint8, int32, int64, float64 };

  Hdf5Values(const std::uint8_t* values) : type(Type::uint8), data(values) {}
  Hdf5Values(const std::int32_t* values) : type(Type::int32), data(values) {}
  Hdf5Values(const std::int64_t* values) : type(Type::int64), data(values) {}
  Hdf5Values(const double* values) : type(Type::float64), data(values) {}

  Type type;
  const void* data;
};

/// How much of a dataset was ever written. HDF5 gives the dataset's fill value for the rest.
struct Hdf5Coverage {
  bool is_whole = true;
  std::vector<bool> slices;  ///< Unless it is whole: for each slice along one axis, whether any of it was.
};

class Hdf5Sources;
class VirtualDataset;

/// An open group, dataset or attribute. Copies share it, and a file stays open as long as anything in it does.
class Hdf5Object {
 public:
  /// The root of a file, to read. `advice` ends the message about a file that is not HDF5.
  static Hdf5Object open(const std::filesystem::path& file, const ReadOptions& options = {},
                         std::string_view advice = "");
  /// The root of a new file, which messages call `shown_name`. HDF5 leaves its first `user_bytes` alone. Its structure
  /// and all its numbers have checksums.
  static Hdf5Object create(const std::filesystem::path& file, const std::string& shown_name,
                           std::size_t user_bytes = 0);

  /// As "/mesh/nodes", or "/settings attribute steps".
  const std::string& path() const { return path_; }
  /// For messages: the file, then the path.
  std::string place() const;

  bool is_group() const;
  std::vector<std::string> member_names() const;
  bool has_member(const std::string& name) const;
  Hdf5Object member(const std::string& name) const;
  std::vector<std::string> attribute_names() const;
  std::optional<Hdf5Object> attribute(const std::string& name) const;
  /// The other files that the members opened so far, of any object of this file, take data from.
  std::vector<std::string> external_files() const;

  Shape shape() const;
  /// Whether the file has bytes enough for this shape, however well compressed, or some for each of its `slices`.
  bool is_stored(Index slices = 1) const;
  void require_stored() const;
  /// With an `axis` of -1, the whole dataset is one slice.
  Hdf5Coverage coverage(int axis) const;
  /// Whether its writer said what the values that were never written are.
  bool has_fill_value() const;
  /// Refuses chunks that are out of all proportion. Call it once, before `read_slices`.
  void check_chunks() const;
  /// The most memory that a read takes for a moment, of all datasets in this file that were checked so.
  std::size_t expansion_bytes() const;
  /// Of a dataset that is compressed or has checksums, the extents of the pieces that can only be read whole.
  std::optional<Shape> compressed_chunk() const;
  /// Every value of a dataset or an attribute, from any integer, boolean or floating-point type. A size that is
  /// out of proportion to the file is refused.
  std::vector<double> numbers() const;
  /// Likewise `count` slices of a dataset along one axis, from `first` on.
  void read_slices(int axis, Index first, Index count, std::span<double> values) const;
  /// One string of any kind, or one number, as a user would type it.
  std::string text() const;

  /// Whether the datasets that are added to this group from now on are deflated, at any depth.
  void set_compression(bool compresses) { compresses_ = compresses; }
  bool compresses() const { return compresses_; }
  /// The paths that these take may hold slashes; the groups on the way are made.
  Hdf5Object add_group(const std::string& path) const;
  Hdf5Object add_dataset(const std::string& path, const Shape& shape, Hdf5Values values) const;
  /// A dataset of so many float64 values, which `write_values` fills fastest a `block` at a time.
  Hdf5Object add_array(const std::string& path, Index size, Index block) const;
  void write_values(Index first, std::span<const double> values) const;
  /// A dataset of [0, row...] that `append` lengthens.
  Hdf5Object add_series(const std::string& path, const Shape& row, Hdf5Values::Type type, Index chunk_rows = 1) const;
  void append(Index rows, Hdf5Values values) const;
  void set_attribute(const std::string& name, const std::string& value) const;
  void set_attribute(const std::string& name, Hdf5Values number) const;
  /// Writes out all that HDF5 still holds of this file.
  void flush() const;

 private:
  friend class Hdf5Call;
  friend class Hdf5Sources;
  friend class VirtualDataset;

  std::shared_ptr<const std::int64_t> id_;
  std::shared_ptr<Hdf5Sources> sources_;     ///< Null in a file that is being written.
  std::shared_ptr<VirtualDataset> virtual_;  ///< Null for any other object.
  std::string file_;
  std::string path_;
  bool compresses_ = false;
};

/// Refuses a file of a later format. Returns its version, which is the first if it states none.
int check_format_version(const Hdf5Object& root);

}  // namespace fempinn::detail
