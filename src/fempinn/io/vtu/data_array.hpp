#pragma once

#include <cstdint>
#include <cstring>
#include <ostream>
#include <vector>

#include <fmt/core.h>

#include <fempinn/core/shape.hpp>
#include <fempinn/io/vtu/base64.hpp>

namespace fempinn::detail {

/// Writes an array inline and in base64, which keeps the file well-formed XML. Raw appended data would be smaller, but
/// for some sizes of mesh, meshio 5.3 mistakes one array's offset for another's.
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
  stream << to_base64(block) << "</DataArray>\n";
}

}  // namespace fempinn::detail
