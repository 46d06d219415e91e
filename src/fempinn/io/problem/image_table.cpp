#include <fempinn/io/problem/image_table.hpp>

#include <cmath>
#include <cstring>
#include <memory>

#include <glob.h>
#include <fempinn/io/problem/selector.hpp>

namespace fempinn::detail {

/// The range is widened to its ends' float32 roundings, so that a typed 0.1 matches a voxel stored as 0.1f.
std::array<double, 2> value_range(const TomlValue& item) {
  std::array<double, 2> range{};
  if (item.kind == TomlValue::Kind::table) {
    item.allow_keys({"values"});
    const TomlValue& ends = item.at("values");
    if (ends.items.size() != 2 || ends.items[0].real() > ends.items[1].real())
      refuse_at(ends.place, "'values' must be the least and the largest value");
    range = {ends.items[0].real(), ends.items[1].real()};
  } else {
    range.fill(item.real());
  }
  const auto rounded = [](double value) { return value == std::floor(value) ? value : static_cast<float>(value); };
  return {std::min(range[0], rounded(range[0])), std::max(range[1], rounded(range[1]))};
}

ImageFamily::ImageFamily(const TomlValue& file, const std::filesystem::path& problem, std::vector<Image> given)
    : given_(std::move(given)) {
  for (Index sample = 0; sample < size(); ++sample) validate(given_[sample], name(sample));
  const TomlValue* table = file.find("image");
  if (!table) return;
  table->allow_keys({"file", "slices", "dataset", "shape", "type", "spacing", "void"});
  is_stack_ = table->find("slices") != nullptr;
  const char* key = is_stack_ ? "slices" : "file";
  if (is_stack_ && table->find("file")) refuse_at(table->place, "an image has either a 'file' or 'slices'");
  if (!given_.empty() && table->find(key)) refuse_at(table->place, "an image is named, and another is given");
  for (const TomlValue& pattern : given_.empty() ? table->at(key).each() : std::span<const TomlValue>())
    add_files(pattern, problem.parent_path());
  if (files_.empty() && given_.empty()) refuse_at(table->place, "'{}' is an empty list", key);
  if (const TomlValue* dataset = table->find("dataset")) layout_.dataset = dataset->text();
  if (const TomlValue* type = table->find("type")) layout_.type = type->text();
  if (const TomlValue* shape = table->find("shape")) {
    const std::vector<TomlValue>& counts = shape->items;
    if (counts.size() != 2 && counts.size() != 3)
      refuse_at(shape->place, "'shape' must be the numbers of voxels along x, y and z");
    layout_.shape = {counts[0].integer(), counts[1].integer(), counts.size() == 3 ? counts[2].integer() : 1};
  }
  if (const TomlValue* spacing = table->find("spacing")) {
    const std::span<const TomlValue> lengths = spacing->each();
    if (lengths.empty() || lengths.size() > 3)
      refuse_at(spacing->place, "'spacing' must be one length, or those along x, y and z");
    if (lengths.size() == 2) flat_spacing_place_ = spacing->place.text();
    layout_.spacing.emplace();
    for (std::size_t axis = 0; axis < 3; ++axis)
      (*layout_.spacing)[axis] = lengths[axis < lengths.size() ? axis : 0].real();
    check_image_box(spacing->place.text() + ": the image", {1, 1, 1}, *layout_.spacing);
  }
  if (const TomlValue* voids = table->find("void"))
    std::ranges::transform(voids->each(), std::back_inserter(voids_), value_range);
  if (const TomlValue* materials = file.find("material")) check_regions(*materials);
}

/// Numbers in the names sort by their values, so that scan10 follows scan9.
void ImageFamily::add_files(const TomlValue& pattern, const std::filesystem::path& folder) {
  std::error_code error;
  const std::string plain = path_from(folder, pattern.text()).string();
  if (pattern.text().find_first_of("*?[") == std::string::npos || std::filesystem::exists(plain, error))
    return files_.push_back(plain);
  std::string escaped;
  for (const char letter : folder.string())
    escaped += std::strchr("*?[\\", letter) ? std::string{'\\', letter} : std::string{letter};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(path_from(escaped, pattern.text()).c_str(), GLOB_NOSORT, nullptr, &found) != 0)
    refuse_at(pattern.place, "no file matches {}", plain);
  std::sort(found.gl_pathv, found.gl_pathv + found.gl_pathc,
            [](const char* a, const char* b) { return strverscmp(a, b) < 0; });
  files_.insert(files_.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
}

bool ImageFamily::is_void(double value) const {
  return std::ranges::any_of(
      voids_, [&](const std::array<double, 2>& range) { return range[0] <= value && value <= range[1]; });
}

void ImageFamily::check_regions(const TomlValue& materials) const {
  for (const TomlValue& table : materials.each()) {
    const TomlValue* region = table.find("region");
    for (const TomlValue& item : region ? region->each() : std::span<const TomlValue>()) {
      if (item.kind == TomlValue::Kind::scalar && chooses_values(item) && is_void(item.real()))
        refuse_at(item.place, "the voxel value {} has this material, and is also 'void' in [image]", item.real());
    }
  }
}

Image ImageFamily::stacked() const {
  ImageLayout layout = layout_;
  if (layout.shape) (*layout.shape)[2] = 1;
  Image slice = read_image(files_[0], layout);
  const Image::Counts flat{slice.shape[0], slice.shape[1], 1};
  const Image::Spacing spacing{slice.spacing[0], slice.spacing[1], slice.spacing[0]};
  const Index depth = std::ssize(files_), area = flat[0] * flat[1];
  if (layout_.shape && (*layout_.shape)[2] != 1 && (*layout_.shape)[2] != depth)
    refuse("{}: there are {} slices, but 'shape' says {}", name(0), depth, (*layout_.shape)[2]);
  return Image::read(name(0), {flat[0], flat[1], depth}, spacing, [&](Index first, std::span<double> voxels) {
    for (Index k = 0; k < std::ssize(voxels); ++k) {
      const Index layer = (first + k) / area, pixel = (first + k) % area;
      if (pixel == 0 && layer > 0) slice = read_image(files_[layer], layout);
      if (pixel == 0 && slice.shape != flat) {
        refuse("{} has {} x {} x {} voxels, but a slice of this image has {} x {} x 1", files_[layer], slice.shape[0],
               slice.shape[1], slice.shape[2], flat[0], flat[1]);
      }
      voxels[k] = slice.values[slice.labels[pixel]];
    }
  });
}

Image ImageFamily::read(Index sample) const {
  Image image = is_stack_ ? stacked() : files_.empty() ? given_[sample] : read_image(files_[sample], layout_);
  if (!flat_spacing_place_.empty() && image.shape[2] > 1)
    refuse("{}: 'spacing' has two lengths, but {} has {} layers along z", flat_spacing_place_, name(sample),
           image.shape[2]);
  if (layout_.spacing) image.spacing = *layout_.spacing;
  if (std::ranges::all_of(image.values, [&](double value) { return is_void(value); }))
    refuse("{}: every voxel is void", name(sample));
  return image;
}

GroupedMesh ImageFamily::mesh(std::span<const Index> samples, std::vector<Image>& images) const {
  std::vector<double> values;
  for (const Index sample : samples) {
    const Image& image = images.emplace_back(read(sample));
    if (image.shape != images[0].shape || image.spacing != images[0].spacing)
      refuse("{} has another size than {}, so they cannot be samples on one mesh", name(sample), name(samples[0]));
    require_memory(20.0 * static_cast<double>(image.labels.size()), name(sample));
    values.resize(image.labels.size(), NAN);
    std::vector<double> solid = image.values;
    std::ranges::replace_if(
        solid, [&](double value) { return is_void(value); }, NAN);
    for (std::size_t voxel = 0; voxel < values.size(); ++voxel)
      values[voxel] = std::isnan(values[voxel]) ? solid[image.labels[voxel]] : values[voxel];
  }
  const auto [width, height, depth] = images[0].shape;
  const Index count = std::ranges::count_if(values, [](double value) { return !std::isnan(value); });
  if (count > limits::mesh_items / 8)
    refuse("{} has {} solid voxels, and as a mesh it may have {}", name(samples[0]), count, limits::mesh_items / 8);
  require_memory(100.0 * static_cast<double>(count), name(samples[0]));

  GroupedMesh source{.sources = files_};
  std::vector<std::int32_t> numbers((width + 1) * (height + 1) * (depth + 1), Mesh::no_node);
  const auto corners_of = [&, width = width, height = height](Index voxel) {
    const Index row = width + 1, plane = row * (height + 1),
                first = voxel % width + voxel / width % height * row + voxel / width / height * plane;
    return std::array{first,         first + 1,         first + row + 1,         first + row,
                      first + plane, first + plane + 1, first + plane + row + 1, first + plane + row};
  };
  for (Index voxel = 0; voxel < std::ssize(values); ++voxel) {
    if (std::isnan(values[voxel])) continue;
    for (const Index corner : corners_of(voxel)) numbers[corner] = 0;
  }
  for (Index node = 0; node < std::ssize(numbers); ++node) {
    if (numbers[node] == Mesh::no_node) continue;
    numbers[node] = static_cast<std::int32_t>(source.mesh.node_count());
    const std::array at{node % (width + 1), node / (width + 1) % (height + 1), node / (width + 1) / (height + 1)};
    for (int axis = 0; axis < 3; ++axis)
      source.mesh.nodes.push_back(static_cast<double>(at[axis]) * images[0].spacing[axis]);
  }
  for (Index voxel = 0; voxel < std::ssize(values); ++voxel) {
    if (std::isnan(values[voxel])) continue;
    for (Image& image : images) image.labels[source.voxel_values.size()] = image.labels[voxel];
    for (const Index corner : corners_of(voxel)) source.mesh.elements.push_back(numbers[corner]);
    source.mesh.element_ids.push_back(voxel);
    source.voxel_values.push_back(values[voxel]);
  }
  for (Image& image : images) image.labels = {image.labels.begin(), image.labels.begin() + count};
  return source;
}

}  // namespace fempinn::detail
