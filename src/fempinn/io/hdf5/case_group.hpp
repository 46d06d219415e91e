#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// The members and attributes of an object in a case file, without what MATLAB and others add for themselves, and
/// without MATLAB's empty arrays.
struct CaseEntry {
  std::string name;
  Hdf5Object object;
  bool is_attribute;
};
std::vector<CaseEntry> case_entries(const Hdf5Object& object);

/// A group of a case file. Its names are matched in any letter case, and none is passed over in silence.
class CaseGroup {
 public:
  struct Layout {
    std::vector<std::string> members;
    /// These may be members too, since a MATLAB struct has no attributes.
    std::vector<std::string> attributes;
    /// Whether any other member would be meant to change the answer, and so is refused. Otherwise only likely
    /// misspellings are, and the rest get a line in `notes`.
    bool closed = false;
    /// Members that change no answer, so that a name near one of them need not be taken for a misspelling.
    std::vector<std::string> labels;
  };

  CaseGroup(const Hdf5Object& group, const Layout& layout, std::vector<std::string>& notes);

  std::optional<Hdf5Object> find(const std::string& name) const;
  Hdf5Object require(const std::string& name) const;

 private:
  Hdf5Object group_;
  std::map<std::string, Hdf5Object> found_;
};

}  // namespace fempinn::detail
