#include <fempinn/io/kept_files.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <system_error>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/checkpoint/seal.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {
namespace {

namespace fs = std::filesystem;

fs::path with_infix(fs::path path, const std::string& infix) {
  return path.replace_extension("." + infix + path.extension().string());
}

bool is_name_taken(const fs::path& name) {
  std::error_code absent;
  return exists(fs::symlink_status(name, absent));
}

/// Recognises fempinn's text outputs: exports are XML, logs and descriptions are JSON, and tables end in known columns.
bool is_text_output(const fs::path& file) {
  std::string start(1 << 16, '\0');
  std::ifstream(file).getline(start.data(), std::ssize(start));
  start.resize(start.find('\0'));
  return start.starts_with("<?xml") || start.starts_with('{') || start.ends_with(",error_bound,solved") ||
         start.ends_with(",error_estimate,solved") || start.ends_with(",c65,c66");
}

/// A user may have made a case of a results file, by adding to it.
bool holds_only_fields(const fs::path& file) try {
  const Hdf5Object root = Hdf5Object::open(file);
  constexpr std::array others{"model", "material", "supports", "loads", "inputs", "observations"};
  return root.attribute("format_version") && root.has_member("samples") &&
         std::none_of(others.begin(), others.end(), [&](const char* name) { return root.has_member(name); });
} catch (const Error&) {
  return false;  // A damaged model may still be mended.
}

bool has_written(const fs::path& checkpoint, const FileDigest& results) try {
  return read_seal(checkpoint).results == results;
} catch (const Error&) {
  return false;
}

/// The checkpoint is in its usual place, unless a later run has given it a number to make room for its own.
std::optional<fs::path> checkpoint_of(const fs::path& file, const fs::path& output) {
  const fs::path usual = checkpoint_path(output);
  std::vector<fs::path> candidates;
  std::error_code absent;
  if (is_regular_file(usual, absent)) candidates.push_back(usual);
  for (int number = 1; is_regular_file(numbered_path(usual, number), absent); ++number) {
    candidates.push_back(numbered_path(usual, number));
  }
  if (candidates.empty()) return std::nullopt;
  const FileDigest results = digest_of(file);
  const auto found = std::find_if(candidates.rbegin(), candidates.rend(),
                                  [&](const fs::path& candidate) { return has_written(candidate, results); });
  return found == candidates.rend() ? std::nullopt : std::optional(*found);
}

}  // namespace

fs::path checkpoint_path(const fs::path& output) { return with_infix(output, "checkpoint"); }

fs::path numbered_path(const fs::path& file, int number) { return with_infix(file, std::to_string(number)); }

bool is_worth_keeping(const fs::path& file) {
  std::error_code absent;
  return is_regular_file(file, absent) && file_size(file, absent) > 0 && !is_text_output(file) &&
         !holds_only_fields(file);
}

std::string keep_file(const fs::path& file, const fs::path& output) {
  const std::optional<fs::path> checkpoint = checkpoint_of(file, output);
  fs::path kept;
  for (int number = 1; kept.empty() || is_name_taken(kept) || is_name_taken(checkpoint_path(kept)); ++number) {
    kept = numbered_path(file, number);
  }
  // With a link, the output's name is never without a file. Some file systems have no links.
  std::error_code error;
  create_hard_link(file, kept, error);
  if (error) rename(file, kept, error);
  if (error) fail(Failure::computation, "{} cannot be kept as {}: {}", file.string(), kept.string(), error.message());

  std::string note = fmt::format("the earlier {} is kept as {}", file.filename().string(), kept.filename().string());
  if (!checkpoint) return note;
  rename(*checkpoint, checkpoint_path(kept), error);
  return note + ", and its checkpoint as " + (error ? *checkpoint : checkpoint_path(kept)).filename().string();
}

}  // namespace fempinn::detail
