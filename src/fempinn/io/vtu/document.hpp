// The XML of a VTK file, and its arrays in every encoding.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <pugixml.hpp>

#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {

class VtkDocument {
 public:
  explicit VtkDocument(const std::filesystem::path& path);

  /// The element VTKFile.
  pugi::xml_node root() const { return xml_.document_element(); }
  Place file() const { return {name_}; }

  /// Whether a DataArray holds numbers, and not text or bits.
  static bool is_numeric(pugi::xml_node array);
  /// The values of a DataArray, which must have this many. `what` names it in messages.
  std::vector<double> values(pugi::xml_node array, Index count, std::string_view what);

  /// Counts work against the size of the file, before it is done.
  void spend(std::size_t items) { allowance_.spend(items, file()); }

 private:
  void parse();
  std::vector<char> binary_bytes(pugi::xml_node array, std::size_t size, const Place& place) const;

  std::string name_;
  std::string bytes_;
  std::string_view appended_;  ///< What follows the underscore in AppendedData, which need not be XML.
  pugi::xml_document xml_;
  Allowance allowance_;
  bool swaps_bytes_ = false;
};

}  // namespace fempinn::detail
