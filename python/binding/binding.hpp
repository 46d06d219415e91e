// The module fempinn._core. The package around it checks shapes and types, and is all that users see.
#pragma once

#include <algorithm>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <fempinn/host.hpp>

#include "gil.hpp"

namespace fempinn::python {

namespace nb = nanobind;
using namespace nb::literals;

using Array = nb::ndarray<nb::numpy>;
using NamedArrays = std::map<std::string, Array>;
template <class T>
using Dense = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
using Warn = nb::typed<nb::callable, void(std::string)>;
/// Names and values, as a user would type them.
using SettingTexts = std::vector<std::pair<std::string, std::string>>;

/// NumPy takes the values over.
template <class T>
Array to_array(std::vector<T> values, const Shape& shape) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* last) noexcept { delete static_cast<std::vector<T>*>(last); });
  const std::vector<std::size_t> extents(shape.begin(), shape.end());
  return Array(kept->data(), extents.size(), extents.data(), owner, nullptr, nb::dtype<T>(), nb::device::cpu::value);
}

/// A message may quote bytes of a file that are not UTF-8.
inline nb::str to_text(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

/// Runs write(observer) without the GIL, and returns its notes.
template <class Write>
std::vector<nb::str> notes_of_writing(const Write& write) {
  std::vector<std::string> lines;
  {
    const ReleasedGil released;
    write(Observer{.note = [&](const std::string& line) { lines.push_back(line); }});
  }
  std::vector<nb::str> notes(lines.size());
  std::transform(lines.begin(), lines.end(), notes.begin(), to_text);
  return notes;
}

void bind_cases(nb::module_& module);
void bind_cells(nb::module_& module);
void bind_commands(nb::module_& module);
void bind_parametric(nb::module_& module);
void bind_assembly(nb::module_& module);
void bind_samples(nb::module_& module);
void bind_tape(nb::module_& module);

}  // namespace fempinn::python
