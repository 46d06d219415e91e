#include <support/test.hpp>

#include <fstream>

#include <io/scratch_folder.hpp>

#include <fempinn/core/control_groups.hpp>

namespace fempinn::test {
namespace {

struct MockGroups {
  ScratchFolder folder;
  detail::ControlGroups groups{folder.path / "membership", folder.path / "mount"};

  void write(const char* name, const char* text) const {
    std::filesystem::create_directories((folder.path / name).parent_path());
    std::ofstream(folder.path / name) << text;
  }
};

TEST_CASE("the tightest of nested control groups holds, in version 2") {
  const MockGroups mock;
  mock.write("membership", "0::/job/step\n");
  mock.write("mount/job/step/cpu.max", "max 100000\n");
  mock.write("mount/job/step/memory.max", "max\n");
  CHECK_FALSE(mock.groups.cores());
  CHECK_FALSE(mock.groups.memory_room());

  mock.write("mount/cpu.max", "800000 100000\n");
  mock.write("mount/job/cpu.max", "250000 100000\n");
  mock.write("mount/job/memory.max", "1000\n");
  mock.write("mount/job/memory.stat", "anon 300\nfile 500\nshmem 20\ninactive_anon 100\n");
  mock.write("mount/job/step/memory.max", "900\n");
  CHECK(mock.groups.cores() == 3);
  CHECK(mock.groups.memory_room() == 680U);
}

TEST_CASE("a container of version 1 sees its own group at the mount") {
  const MockGroups mock;
  mock.write("membership", "5:cpuset:/other\n4:memory:/docker/id/inner\n2:cpu,cpuacct:/docker/id/inner\n0::/\n");
  mock.write("mount/cpu/cpu.cfs_quota_us", "-1\n");
  mock.write("mount/cpu/cpu.cfs_period_us", "100000\n");
  mock.write("mount/cpu/inner/cpu.cfs_quota_us", "100000\n");
  mock.write("mount/cpu/inner/cpu.cfs_period_us", "50000\n");
  mock.write("mount/memory/memory.limit_in_bytes", "9223372036854771712\n");
  mock.write("mount/memory/inner/memory.limit_in_bytes", "1000\n");
  mock.write("mount/memory/inner/memory.stat", "rss 100\ntotal_rss 400\n");
  CHECK(mock.groups.cores() == 2);
  CHECK(mock.groups.memory_room() == 600U);
}

}  // namespace
}  // namespace fempinn::test
