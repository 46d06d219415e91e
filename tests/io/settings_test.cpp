#include <support/test.hpp>

#include <fempinn/case/settings.hpp>
#include <fempinn/core/spelling.hpp>

namespace fempinn::test {
namespace {

Settings with_setting(std::string_view name, std::string_view value) {
  Settings settings;
  settings.set(name, value);
  return settings;
}

TEST_CASE("settings are taken as people type them") {
  CHECK(with_setting(" Learning-Rate", " +1E-3 ").learning_rate == 1e-3);
  CHECK(with_setting("network", "U-Net").network == NetworkKind::unet);
  CHECK(with_setting("element", "B-bar").element == ElementKind::bbar);
  CHECK(with_setting("device", "AUTO").device == Device::automatic);
  CHECK(with_setting("precision", "float64").precision == DType::float64);
  CHECK(with_setting("steps", "1e3").steps == 1000);
  CHECK(with_setting("steps", "600.0").steps == 600);
  CHECK(with_setting("seed", "18446744073709551615").seed == UINT64_MAX);
  CHECK_FALSE(with_setting("tf32", "Off").tf32);
}

TEST_CASE("sizes have units") {
  CHECK(with_setting("memory", "512MiB").memory == std::size_t{512} << 20);
  CHECK(with_setting("memory", "2GB").memory == 2'000'000'000U);
  CHECK(with_setting("memory", "1.5 gib").memory == std::size_t{3} << 29);
  CHECK(with_setting("memory", "8G").memory == std::size_t{8} << 30);
  CHECK(with_setting("memory", "1e9").memory == 1'000'000'000U);
  CHECK(with_setting("workspace", "0").workspace == 0U);
}

TEST_CASE("a bad value is refused by the setting's name") {
  const std::vector<std::pair<const char*, const char*>> bad{
      {"steps", "1.5"},      {"steps", ""},        {"steps", "10 20"},       {"steps", "1e30"},
      {"batch", "0"},        {"gauss_order", "4"}, {"learning_rate", "0,1"}, {"learning_rate", "inf"},
      {"time_limit", "-1"},  {"time_limit", "5m"}, {"tolerance", "1"},       {"memory", "-1GB"},
      {"memory", "GB"},      {"memory", "1e30"},   {"memory", "2 GiBs"},     {"tf32", "2"},
      {"precision", "int32"}};
  for (const auto& pair : bad) CHECK_THROWS_WITH(with_setting(pair.first, pair.second), mentions(pair.first));
}

TEST_CASE("every setting comes back from its text") {
  CHECK(Settings().chosen().empty());
  Settings all;
  for (const SettingDescription& setting : describe_settings()) {
    const std::string& values = setting.values;
    const bool is_choice = values.find('|') != std::string::npos;
    all.set(setting.name, is_choice         ? values.substr(values.rfind('|') + 1)
                          : values == "X"   ? "0.1234567890123456"
                          : values == "A,B" ? "stress,modulus"
                                            : "3");
  }
  all.set("compress", "true");  // Its last choice is its default.
  REQUIRE(all.chosen().size() == describe_settings().size());
  Settings again;
  for (const auto& [name, text] : all.chosen()) again.set(name, text);
  CHECK(again.chosen() == all.chosen());
  CHECK(again.learning_rate == 0.1234567890123456);
}

TEST_CASE("only a near name is suggested") {
  const std::vector<std::string> names{"steps", "stages", "batch", "optimizer", "tolerance"};
  CHECK(detail::nearest_name("stpes", names) == "steps");
  CHECK(detail::nearest_name("Optimiser", names) == "optimizer");
  CHECK(detail::nearest_name("batch_size", names) == "batch");
  CHECK(detail::nearest_name("tol", names) == "tolerance");
  CHECK(detail::suggestion("epochs", names) == "expected one of steps, stages, batch, optimizer, tolerance");
}

}  // namespace
}  // namespace fempinn::test
