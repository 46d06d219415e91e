// Each target reads arbitrary bytes as one kind of input. It returns whether they made a valid case or mesh, and throws
// only for a fault of the reader's: any exception but a refusal that names the file.
#pragma once

#include <string_view>

namespace fempinn::fuzz {

/// Form feeds divide the input into the files 0.inp, which is the deck, 1.inp and 2.inp.
bool deck(std::string_view input);

/// Any of the four formats.
bool gmsh(std::string_view input);

/// In any of its encodings.
bool vtu(std::string_view input);

/// A problem file without its `mesh` line, which names a Gmsh mesh, or a deck if the input starts with "# deck". Each
/// of its first eight lines is also tried as the name and the text of a setting.
bool problem(std::string_view input);

}  // namespace fempinn::fuzz
