#include <fempinn/check/table.hpp>

namespace fempinn::detail {

std::vector<Row> network_rows() { return {}; }

}  // namespace fempinn::detail
