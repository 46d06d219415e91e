#include <fempinn/cuda/description.hpp>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail::cuda {
namespace {

/// What `fempinn describe-device` prints on an H100.
constexpr const char* h100_description = R"({
  "deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0,
  "totalGlobalMem": 85017493504, "l2CacheSize": 52428800, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
  "multiProcessorCount": 132, "warpSize": 32, "maxCtasPerSM": 32, "maxThreadsPerSM": 2048, "maxRegistersPerSM": 65536,
  "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "maxThreadsPerBlock": 1024,
  "regsPerBlock": 65536, "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448,
  "reservedSharedMemoryPerBlock": 1024, "isTccDriver": 0, "supportCoopLaunch": 1
})";

}  // namespace

Description parse_description(const std::string& json, const std::string& source) {
  try {
    const auto facts = nlohmann::json::parse(json);
    Description description{facts.dump(1), facts.at("deviceName").get<std::string>(),
                            facts.at("multiProcessorCount").get<int>(), facts.at("totalGlobalMem").get<std::size_t>()};
    if (description.multiprocessors < 1) refuse("{}: multiProcessorCount must be at least 1", source);
    return description;
  } catch (const nlohmann::json::exception& error) {
    refuse("{} is not a GPU's description, such as `fempinn describe-device` writes: {}", source, error.what());
  }
}

Description read_description(const std::string& file) {
  if (file.empty()) return parse_description(h100_description, "the built-in H100");
  // The size bounds how deeply the JSON nests. A pipe, which would never end, has the largest size of all.
  std::error_code error;
  if (std::filesystem::exists(file, error) && std::filesystem::file_size(file, error) > 8192) {
    refuse("{} is not a GPU's description, which is a regular file of at most 8 KiB", file);
  }
  const std::ifstream stream(file);
  if (!stream) refuse("{}: cannot read the GPU's description: {}", file, std::strerror(errno));
  std::ostringstream text;
  text << stream.rdbuf();
  return parse_description(text.str(), file);
}

}  // namespace fempinn::detail::cuda
