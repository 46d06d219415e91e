#include <support/test.hpp>

#include <algorithm>

#include <fempinn/core/thread_pool.hpp>

namespace fempinn::test {

TEST_CASE("each task of each loop runs once, on a worker of the pool", "[threads]") {
  detail::ThreadPool pool(GENERATE(1, 2, 5));
  std::vector<int> counts(17);
  std::vector<int> workers(counts.size());
  std::vector<int> expected(counts.size());
  for (int loop = 0; loop < 500; ++loop) {
    const Index tasks = loop % 18;
    pool.for_each(tasks, [&](Index task, int worker) {
      ++counts[task];
      workers[task] = std::max(workers[task], worker);
    });
    for (Index task = 0; task < tasks; ++task) ++expected[task];
  }
  CHECK(counts == expected);
  CHECK(*std::max_element(workers.begin(), workers.end()) < pool.size());
}

TEST_CASE("an exception on a worker reaches the caller, and the pool goes on", "[threads]") {
  detail::ThreadPool pool(3);
  CHECK_THROWS_AS(pool.for_each(50, [](Index, int) { throw std::bad_alloc(); }), std::bad_alloc);
  CHECK_NOTHROW(pool.for_each(50, [](Index, int) {}));
}

}  // namespace fempinn::test
