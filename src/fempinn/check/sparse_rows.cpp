#include <fempinn/check/table.hpp>

namespace fempinn::detail {

std::vector<Row> sparse_rows() { return {}; }

}  // namespace fempinn::detail
