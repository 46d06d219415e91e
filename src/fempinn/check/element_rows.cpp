#include <fempinn/check/table.hpp>

namespace fempinn::detail {

std::vector<Row> element_rows() { return {}; }

}  // namespace fempinn::detail
