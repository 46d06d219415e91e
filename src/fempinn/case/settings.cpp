#include <fempinn/case/settings.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/case/setting_ranges.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/spelling.hpp>

namespace fempinn {
namespace {

using detail::canonical_name;
using detail::refuse;

// In the order of their enumerations.
constexpr std::array formulation_words{"energy", "equilibrium", "inverse", "reduced"};
constexpr std::array network_words{"unet", "cnn", "custom", "off"};
constexpr std::array optimizer_words{"adam", "soap", "lbfgs"};
constexpr std::array element_words{"full", "bbar", "incompatible", "enhanced", "reduced", "listed"};
constexpr std::array touching_words{"join", "separate", "tie"};
constexpr std::array device_words{"auto", "cpu", "cuda"};
constexpr std::array precision_words{"float32", "float64"};

/// Takes a finite number off the front of `text`.
std::optional<double> take_setting_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t+"), text.size()));
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return value;
}

std::optional<double> setting_number(std::string_view text) {
  const std::optional<double> value = take_setting_number(text);
  return canonical_name(text).empty() ? value : std::nullopt;
}

// A syntax says what values look like, parses one, and writes one so that it parses to the same.

struct ChoiceSyntax {
  explicit ChoiceSyntax(std::span<const char* const> choices) : words(choices.begin(), choices.end()) {}

  std::string values() const { return detail::join(words, "|"); }
  int parse(std::string_view name, std::string_view text) const {
    const auto letters = [](std::string word) { return std::erase(word, '_'), word; };  // "U-Net", "B-bar".
    const std::string typed = letters(canonical_name(text));
    const auto found = std::find(words.begin(), words.end(), typed);
    if (found != words.end()) return static_cast<int>(found - words.begin());
    refuse("unknown {} '{}'; {}", name, text, detail::suggestion(text, words));
  }
  template <class Enum>
  std::string write(Enum value) const {
    const auto number = static_cast<std::size_t>(value);
    return number < words.size() ? words[number] : std::to_string(number);
  }

  std::vector<std::string> words;
};

struct WholeSyntax {
  std::string values() const { return "N"; }
  std::uint64_t parse(std::string_view name, std::string_view text) const {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    bool whole = error == std::errc() && end == text.data() + text.size();
    if (!whole) {  // MATLAB stores 600 as 600.0, and people type 1e3.
      const double number = setting_number(text).value_or(-1);
      whole = number >= 0 && number < 0x1p64 && number == std::floor(number);
      if (whole) value = static_cast<std::uint64_t>(number);
    }
    if (!whole || value < least || value > most) {
      refuse("{} must be a whole number from {} to {}, not '{}'", name, least, most, text);
    }
    return value;
  }
  std::string write(std::integral auto value) const { return std::to_string(value); }

  std::uint64_t least;
  std::uint64_t most;
};

struct PositiveSyntax {
  std::string values() const { return "X"; }
  double parse(std::string_view name, std::string_view text) const {
    if (or_infinity && (canonical_name(text) == "inf" || canonical_name(text) == "infinity")) return INFINITY;
    const double value = setting_number(text).value_or(-1);
    if (value < 0 || (value == 0 && !or_zero) || value >= limit) refuse("{} must be {}, not '{}'", name, meaning, text);
    return value;
  }
  std::string write(double value) const { return fmt::format("{}", value); }

  const char* meaning = "a positive number";
  double limit = std::numeric_limits<double>::infinity();
  bool or_zero = false;
  bool or_infinity = false;
};

struct SizeSyntax {
  std::string values() const { return "SIZE"; }
  std::size_t parse(std::string_view name, std::string_view text) const {
    // A bare K, M, G or T is a power of 1,024, as it is to Slurm and Docker.
    constexpr std::array<std::pair<std::string_view, double>, 14> units{{{"", 1},
                                                                         {"b", 1},
                                                                         {"kb", 1e3},
                                                                         {"mb", 1e6},
                                                                         {"gb", 1e9},
                                                                         {"tb", 1e12},
                                                                         {"kib", 0x1p10},
                                                                         {"mib", 0x1p20},
                                                                         {"gib", 0x1p30},
                                                                         {"tib", 0x1p40},
                                                                         {"k", 0x1p10},
                                                                         {"m", 0x1p20},
                                                                         {"g", 0x1p30},
                                                                         {"t", 0x1p40}}};
    std::string_view rest = text;
    const double count = take_setting_number(rest).value_or(-1);
    for (const auto& [unit, bytes] : units) {
      if (canonical_name(rest) == unit && count >= 0 && count * bytes < 0x1p63) {
        return static_cast<std::size_t>(std::round(count * bytes));
      }
    }
    refuse("{} must be a size such as 512MiB, 2GB or a number of bytes, not '{}'", name, text);
  }
  std::string write(std::size_t value) const { return std::to_string(value); }
};

struct SwitchSyntax {
  std::string values() const { return "true|false"; }
  bool parse(std::string_view name, std::string_view text) const {
    const std::string word = canonical_name(text);
    if (word == "true" || word == "on" || word == "yes" || setting_number(text) == 1) return true;
    if (word == "false" || word == "off" || word == "no" || setting_number(text) == 0) return false;
    refuse("{} must be true or false, not '{}'", name, text);
  }
  std::string write(bool value) const { return value ? "true" : "false"; }
};

struct PathSyntax {
  std::string values() const { return "FILE"; }
  std::string parse(std::string_view /*name*/, std::string_view text) const { return std::string(text); }
  std::string write(const std::string& value) const { return value; }
};

struct FieldListSyntax {
  std::string values() const { return "A,B"; }
  std::vector<std::string> parse(std::string_view name, std::string_view text) const {
    std::vector<std::string> known, chosen;
    known.reserve(detail::result_fields.size());
    for (const detail::ResultField& field : detail::result_fields) known.emplace_back(field.name);
    for (std::size_t begin = 0, end = 0; end < text.size() || chosen.empty(); begin = end + 1) {
      end = std::min(text.find(',', begin), text.size());
      const std::string& word = chosen.emplace_back(canonical_name(text.substr(begin, end - begin)));
      if (std::find(known.begin(), known.end(), word) != known.end()) continue;
      refuse("{}: '{}' is not a field of the results; {}", name, word, detail::suggestion(word, known));
    }
    return chosen;
  }
  std::string write(const std::vector<std::string>& names) const { return detail::join(names, ","); }
};

struct FactorListSyntax {
  std::string values() const { return "X,Y"; }
  std::vector<double> parse(std::string_view name, std::string_view text) const {
    std::vector<double> factors;
    for (std::size_t begin = 0, end = 0; end < text.size() || factors.empty(); begin = end + 1) {
      end = std::min(text.find(',', begin), text.size());
      const std::optional<double> factor = setting_number(text.substr(begin, end - begin));
      if (!factor || factors.size() == detail::limits::increments) {
        refuse("{} must be from 1 to {} finite numbers, parted by commas", name, detail::limits::increments);
      }
      factors.push_back(*factor);
    }
    return factors;
  }
  std::string write(const std::vector<double>& factors) const {
    std::string text;
    for (const double factor : factors) text += fmt::format("{}{}", text.empty() ? "" : ",", factor);
    return text;
  }
};

struct SettingRow {
  SettingDescription description;
  std::function<void(Settings& settings, std::string_view text)> set;
  /// Nothing where the value is that of a new Settings.
  std::function<std::optional<std::string>(const Settings& settings)> get;
};

template <class T>
const T& setting_value(const T& value) {
  return value;
}

template <class T>
const T& setting_value(const std::optional<T>& value) {
  return *value;
}

template <class Member, class Syntax>
SettingRow setting_row(const char* name, Member Settings::*member, SettingGroup group, const Syntax& syntax,
                       const char* help) {
  using Value = std::remove_cvref_t<decltype(setting_value(Settings().*member))>;
  return {{name, group, syntax.values(), help},
          [=](Settings& settings, std::string_view text) {
            settings.*member = static_cast<Value>(syntax.parse(name, text));
          },
          [=](const Settings& settings) -> std::optional<std::string> {
            static const Settings untouched;
            if (settings.*member == untouched.*member) return std::nullopt;
            return syntax.write(setting_value(settings.*member));
          }};
}

const std::vector<SettingRow>& setting_table() {
  using enum SettingGroup;
  namespace limits = detail::limits;
  static const std::vector<SettingRow> table{
      setting_row("formulation", &Settings::formulation, network, ChoiceSyntax(formulation_words),
                  "What is minimised. Default: energy if the case has a material"),
      setting_row("network", &Settings::network, network, ChoiceSyntax(network_words),
                  "The architecture. A custom one is given from a program"),
      setting_row("channels", &Settings::channels, network, WholeSyntax{1, limits::channels},
                  "Channels on the finest lattice"),
      setting_row("depth", &Settings::depth, network, WholeSyntax{1, limits::depth},
                  "Convolutions of a cnn, levels of a unet"),
      setting_row("stages", &Settings::stages, network, WholeSyntax{1, limits::stages},
                  "Network corrections in energy"),

      setting_row("steps", &Settings::steps, training, WholeSyntax{0, limits::steps}, "Training steps"),
      setting_row("time_limit", &Settings::time_limit, training, PositiveSyntax{"a positive number of seconds"},
                  "Seconds of training"),
      setting_row("batch", &Settings::batch, training, WholeSyntax{1, limits::batch}, "Samples a step"),
      setting_row("optimizer", &Settings::optimizer, training, ChoiceSyntax(optimizer_words), "The optimiser"),
      setting_row("learning_rate", &Settings::learning_rate, training, PositiveSyntax{}, "The peak of the schedule"),
      setting_row("huber_delta", &Settings::huber_delta, training, PositiveSyntax{},
                  "Where the loss of equilibrium turns linear, in root-mean-square applied forces"),
      setting_row("regularization", &Settings::regularization, training,
                  PositiveSyntax{.meaning = "a number from 0 up", .or_zero = true},
                  "The weight of the total variation in inverse. Default: from the noise"),
      setting_row("held_out", &Settings::held_out, training, WholeSyntax{0, limits::samples},
                  "How many of the last samples are kept out of training"),
      setting_row("checkpoint_every", &Settings::checkpoint_every, training, WholeSyntax{1, limits::steps},
                  "Steps between checkpoints. Default: by the clock"),
      setting_row("seed", &Settings::seed, training, WholeSyntax{0, std::numeric_limits<std::uint64_t>::max()},
                  "Of the first weights and the order of samples"),

      setting_row("element", &Settings::element, element, ChoiceSyntax(element_words),
                  "The element. Default: enhanced, which makes linear tetrahedra and wedges quadratic"),
      setting_row("gauss_order", &Settings::gauss_order, element, WholeSyntax{1, 3},
                  "Gauss points an axis: 2 (default), 3, or in equilibrium 1"),
      setting_row("touching", &Settings::touching, element, ChoiceSyntax(touching_words),
                  "Where bodies touch without sharing nodes. Default: a deck's stay separate, and others are refused"),

      setting_row("tolerance", &Settings::tolerance, solving,
                  PositiveSyntax{.meaning = "a number between 0 and 1, or inf", .limit = 1, .or_infinity = true},
                  "The relative error bound to reach, or at large deformation the relative residual. Default: 1e-8 in "
                  "solve, and an error of 5% for a prediction, which inf leaves as it is"),
      setting_row("load_factors", &Settings::load_factors, solving, FactorListSyntax{},
                  "Load steps, as factors on all loads and prescribed values, such as 0.5,1,0. Default: 1"),
      setting_row("fields", &Settings::fields, solving, FieldListSyntax{},
                  "The fields to compute and write, as displacement,von_mises. Default: all"),

      setting_row("device", &Settings::device, resources, ChoiceSyntax(device_words), "Where to compute"),
      setting_row("device_description", &Settings::device_description, resources, PathSyntax{},
                  "The GPU to plan for, as describe-device wrote it"),
      setting_row("tf32", &Settings::tf32, resources, SwitchSyntax{}, "Whether GPU convolutions may round to TF32"),
      setting_row("threads", &Settings::threads, resources, WholeSyntax{0, limits::threads},
                  "CPU threads. Default: every core"),
      setting_row("precision", &Settings::precision, resources, ChoiceSyntax(precision_words),
                  "Of the network and its training"),
      setting_row("memory", &Settings::memory, resources, SizeSyntax{},
                  "Caps the predicted peak, as 512MiB or 2GB. Default: what is free"),
      setting_row("workspace", &Settings::workspace, resources, SizeSyntax{}, "Caps the workspace of any one kernel"),
      setting_row("compress", &Settings::compress, resources, SwitchSyntax{},
                  "Whether HDF5 output is compressed, without loss. Default: false"),
  };
  return table;
}

}  // namespace

void Settings::set(std::string_view name, std::string_view value) {
  const std::string wanted = canonical_name(name);
  std::vector<std::string> names;
  for (const SettingRow& row : setting_table()) {
    if (row.description.name == wanted) return row.set(*this, value);
    names.push_back(row.description.name);
  }
  refuse("unknown setting '{}'; {}", name, detail::suggestion(name, names));
}

std::vector<std::pair<std::string, std::string>> Settings::chosen() const {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const SettingRow& row : setting_table()) {
    if (const auto text = row.get(*this)) pairs.emplace_back(row.description.name, *text);
  }
  return pairs;
}

void detail::check_ranges(const Settings& settings) {
  Settings trial;
  for (const auto& [name, text] : settings.chosen()) trial.set(name, text);
}

std::vector<SettingDescription> describe_settings() {
  std::vector<SettingDescription> descriptions;
  descriptions.reserve(setting_table().size());
  for (const SettingRow& row : setting_table()) descriptions.push_back(row.description);
  return descriptions;
}

const char* name_of(Formulation formulation) { return formulation_words[static_cast<std::size_t>(formulation)]; }
const char* name_of(NetworkKind network) { return network_words[static_cast<std::size_t>(network)]; }
const char* name_of(OptimizerKind optimizer) { return optimizer_words[static_cast<std::size_t>(optimizer)]; }
const char* name_of(ElementKind element) { return element_words[static_cast<std::size_t>(element)]; }

}  // namespace fempinn
