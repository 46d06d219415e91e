#include <fempinn/physics/material.hpp>

#include <vector>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>
#include <fempinn/physics/laws/st_venant_kirchhoff.hpp>

namespace fempinn {

std::optional<Material> Material::named(std::string_view name, std::string_view place) {
  const auto letters = [](std::string_view text) {
    std::string word = detail::canonical_name(text);
    std::erase_if(word, [](char letter) { return letter == '_' || letter == '.'; });
    return word.starts_with("saint") ? "st" + word.substr(5) : word;
  };
  std::vector<std::string> names{"linear"};
  if (letters(name) == names[0]) return {};
  for (const Material& material : {Material(NeoHookean{}), Material(StVenantKirchhoff{})}) {
    if (letters(name) == letters(material.name())) return material;
    names.push_back(material.name());
  }
  detail::refuse("{}: unknown model '{}'; {}", place, name, detail::suggestion(name, names));
}

}  // namespace fempinn
