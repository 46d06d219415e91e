// An output replaces only what fempinn can make again. Anything else in its place is kept under a numbered name.
#pragma once

#include <filesystem>
#include <string>

namespace fempinn::detail {

/// For "beam.results.h5", "beam.results.checkpoint.h5".
std::filesystem::path checkpoint_path(const std::filesystem::path& output);
/// For "beam.h5" and 2, "beam.2.h5".
std::filesystem::path numbered_path(const std::filesystem::path& file, int number);

/// Whether there is a file that holds anything but a solution, a prediction, an export, a log or a GPU's description.
bool is_worth_keeping(const std::filesystem::path& file);

/// Gives `file`, which is about to be replaced, the first numbered name that is free, and puts the checkpoint of the
/// run that wrote it beside that. `output` is the name, perhaps a link, that led to it. It returns a note for the user.
std::string keep_file(const std::filesystem::path& file, const std::filesystem::path& output);

}  // namespace fempinn::detail
