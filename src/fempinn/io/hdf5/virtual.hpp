#pragma once

#include <optional>

#include <fempinn/io/hdf5/call.hpp>

namespace fempinn::detail {

/// Reads a virtual dataset from its sources, with one of them open at a time. HDF5's own reading keeps them all open,
/// follows their links unasked, and gives the fill value for any that it fails to open. Use it within an Hdf5Call.
/// The sources have to stay in place until the last read. Like the target of a link, a source is sought beside the file
/// that names it and then in the working folder, whereas external storage is sought only in the working folder.
class VirtualDataset {
 public:
  /// Admits and checks every source. `depth` counts the virtual datasets that led to this one.
  VirtualDataset(const Hdf5Object& dataset, hid_t creation, int depth);

  /// As Hdf5Call::read and Hdf5Object::coverage. The object of `call` is this dataset.
  void read(Hdf5Call& call, hid_t type, void* values, hid_t memory, hid_t stored);
  Hdf5Coverage coverage(Hdf5Call& call, int axis) const;

 private:
  struct Source {
    std::filesystem::path file;  ///< Empty for the file of the virtual dataset itself.
    std::string path;
    Shape shape;
    Hdf5Coverage coverage;
  };

  /// The values that `from` selects in a source are those that `to` selects in the virtual dataset.
  struct Mapping {
    std::size_t source;
    Hdf5Object from, to;
    std::vector<hsize_t> low, high;  ///< The corners of the box around `to`.
  };

  void add_mapping(const Hdf5Object& dataset, hid_t creation, std::size_t index, std::size_t source);
  const Hdf5Object& open_source(const Hdf5Object& dataset, std::size_t source);

  int depth_;
  Shape shape_;
  Hdf5Object creation_;
  std::vector<Source> sources_;
  std::vector<Mapping> mappings_;
  std::optional<std::size_t> open_number_;
  Hdf5Object open_;
};

}  // namespace fempinn::detail
