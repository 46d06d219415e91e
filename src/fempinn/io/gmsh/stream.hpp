#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {

/// The values of a Gmsh file, one after another, whether it holds them as text or in binary.
class GmshStream {
 public:
  /// Reads the file and its $MeshFormat.
  explicit GmshStream(const std::filesystem::path& path);

  int major_version() const { return major_version_; }  ///< 2 or 4.
  bool binary() const { return binary_; }
  std::size_t bytes() const { return bytes_.size(); }
  Place file() const { return {name_}; }

  /// Enters the next section and returns its name, as "Nodes", or nothing at the end of the file.
  std::string_view next_section();
  void end_section();
  void skip_section();

  // These three are text in binary files too.
  std::string_view line();  ///< The rest of the current line.
  std::int64_t text_integer();
  Index count_line();  ///< A count that stands on a line of its own.

  std::int64_t integer();  ///< What the format calls int.
  std::int64_t tag();      ///< A node's or an element's id: int in version 2, and size_t in version 4.
  Index count();           ///< Stored as a tag is. It is refused if the rest of the file could not hold so many.
  double real();
  void skip_real();  ///< It need not be finite.

  /// Refuses the file, at the value that was read last.
  [[noreturn]] void reject(const std::string& cause) const;

 private:
  std::string_view word();
  Index plausible(std::int64_t count) const;
  template <class Value>
  Value raw();

  std::string name_;
  std::string bytes_;
  std::size_t position_ = 0;
  std::size_t last_ = 0;  ///< Where the latest value began.
  std::string_view section_;
  int major_version_ = 0;
  bool binary_ = false;
  bool wide_tags_ = false;
};

}  // namespace fempinn::detail
