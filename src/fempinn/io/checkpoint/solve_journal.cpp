#include <fempinn/io/checkpoint/solve_journal.hpp>

#include <array>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/io/checkpoint/seal.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {
namespace {

/// After this heading, each record is two checksums, of its inputs and of its values, and then those values.
constexpr std::string_view journal_heading = "fempinn solves 1\n";

struct RunningChecksum {
  std::uint64_t value = 0;

  template <class Values>
  void add(const Values& values) {
    const std::array size{std::size(values)};
    value = extend_checksum(value, std::as_bytes(std::span(size)));
    value = extend_checksum(value, std::as_bytes(std::span(values)));
  }
  void add(const std::array<Expression, 3>& vector) {
    for (const Expression& part : vector) add(part.text());
  }
};

/// A checksum of what a solution depends on, other than the values of the parameters.
std::uint64_t checksum_of_problem(const Problem& problem) {
  const Case& base = problem.base;
  RunningChecksum sum;
  sum.add(base.mesh.nodes);
  sum.add(base.mesh.elements);
  sum.add(base.mesh.element_kinds);
  sum.add(fmt::format("{} {} {} {}", base.material ? base.material->name() : "",
                      name_of(base.settings.element.value_or(ElementKind::listed)),
                      base.settings.gauss_order.value_or(2),
                      static_cast<int>(base.settings.touching.value_or(Touching::separate))));
  sum.add(further_physics(base));
  for (const Parameter& parameter : problem.parameters) sum.add(parameter.name);
  if (problem.shape) sum.add(problem.shape->displacement);
  for (const MaterialRule& rule : problem.materials) {
    sum.add(rule.elements);
    sum.add(std::array{rule.young, rule.poisson, Expression()});
    if (rule.law) sum.add(packed_law(*rule.law));
    for (const Expression& field : rule.fields) sum.add(field.text());
  }
  for (const SupportRule& rule : problem.supports) {
    sum.add(rule.dofs);
    sum.add(rule.displacement);
  }
  for (const LoadRule& rule : problem.loads) {
    sum.add(std::array{rule.kind});
    for (const auto* members : {&rule.on.nodes, &rule.on.faces, &rule.on.elements}) sum.add(*members);
    sum.add(rule.value);
    if (rule.film) sum.add(rule.film->text());
  }
  for (const TemperatureRule& rule : problem.temperatures) {
    sum.add(rule.nodes);
    sum.add(rule.value.text());
  }
  if (problem.heat) sum.add(std::array{checksum_of_problem(*problem.heat)});
  return sum.value;
}

bool read_bytes(std::istream& stream, std::span<std::byte> bytes) {
  return static_cast<bool>(stream.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)));
}

}  // namespace

SolveJournal::SolveJournal(const std::filesystem::path& output, const Problem& problem, const Observer& observer)
    : path_(std::filesystem::absolute(output).replace_extension("solves")),
      observer_(&observer),
      problem_checksum_(checksum_of_problem(problem)),
      earlier_(path_, std::ios::binary) {
  std::string heading(journal_heading.size(), '\0');
  const bool is_whole = read_bytes(earlier_, std::as_writable_bytes(std::span(heading)));
  if (!journal_heading.starts_with(heading.substr(0, earlier_.gcount()))) {
    refuse("{} is in the way of this run's checkpoint; move it, or give the output another name", path_.string());
  }
  if (is_whole) end_ = heading.size();
}

bool SolveJournal::recall(std::uint64_t key, std::span<double> values) {
  std::array<std::uint64_t, 2> checksums{};
  if (!read_bytes(earlier_, std::as_writable_bytes(std::span(checksums))) || checksums[0] != key ||
      !read_bytes(earlier_, std::as_writable_bytes(values)) ||
      checksums[1] != extend_checksum(0, std::as_bytes(values))) {
    earlier_.close();
    return false;
  }
  if (end_ == journal_heading.size())
    observer_->tell(fmt::format("going on from the solves in {}", path_.filename().string()));
  end_ += sizeof checksums + values.size_bytes();
  return true;
}

void SolveJournal::keep(std::uint64_t key, std::span<const double> values) {
  std::error_code absent;
  std::filesystem::resize_file(path_, end_, absent);
  std::ofstream file(path_, std::ios::binary | std::ios::app);
  if (end_ == 0) file << journal_heading;
  const std::array checksums{key, extend_checksum(0, std::as_bytes(values))};
  file.write(reinterpret_cast<const char*>(checksums.data()), sizeof checksums);
  file.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
  if (file.flush()) {
    end_ = file.tellp();
    return;
  }
  observer_->warn(fmt::format("{} cannot be written, so this run goes on with no checkpoint", path_.string()));
  remove();
}

void SolveJournal::recall_or_solve(std::initializer_list<std::span<const double>> inputs, std::span<double> values,
                                   FunctionRef<void()> solve) {
  if (path_.empty()) return solve();
  RunningChecksum key{problem_checksum_};
  for (const std::span<const double> input : inputs) key.add(input);
  if (recall(key.value, values)) return;
  solve();
  keep(key.value, values);
}

void SolveJournal::remove() {
  std::error_code absent;
  if (!path_.empty()) std::filesystem::remove(path_, absent);
  path_.clear();
}

}  // namespace fempinn::detail
