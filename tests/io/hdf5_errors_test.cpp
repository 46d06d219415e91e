#include <filesystem>
#include <thread>

#include <hdf5.h>

#include <support/test.hpp>

#include <fempinn/fempinn.hpp>

#include "scratch_folder.hpp"

namespace fempinn::test {
namespace {

/// Whether a file that HDF5 fails to open is refused without a call of the host's handler, which then still works.
template <class Install>
bool keeps_host_handler(const std::filesystem::path& damaged, const Install& install) {
  H5E_auto2_t usual = nullptr;
  void* usual_data = nullptr;
  H5Eget_auto2(H5E_DEFAULT, &usual, &usual_data);
  int calls = 0;
  install(&calls);
  bool refused = false;
  try {
    read_case(damaged);
  } catch (const Error& error) {
    refused = std::string_view(error.what()).find("truncated") != std::string_view::npos;
  }
  const bool was_silent = calls == 0;
  const bool left_nothing = H5Eget_num(H5E_DEFAULT) == 0;
  H5Dclose(H5I_INVALID_HID);
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, usual, usual_data);
  return refused && was_silent && left_nothing && calls == 1;
}

TEST_CASE("a host's HDF5 error handler hears nothing of our failures, on any thread, and stays in place") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.path / "case.h5";
  write_case(example_case("cantilever", {.cells = {2, 1, 1}, .samples = 2}), path);
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);

  const auto install = [](int* calls) {
    H5Eset_auto2(
        H5E_DEFAULT, [](hid_t, void* count) -> herr_t { return ++*static_cast<int*>(count); }, calls);
  };
  CHECK(keeps_host_handler(path, install));
  bool on_thread = false;
  std::thread([&] { on_thread = keeps_host_handler(path, install); }).join();
  CHECK(on_thread);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  CHECK(keeps_host_handler(path, [](int* calls) {
    H5Eset_auto1([](void* count) -> herr_t { return ++*static_cast<int*>(count); }, calls);
  }));
#endif
}

}  // namespace
}  // namespace fempinn::test
