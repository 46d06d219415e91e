#include <fempinn/check/table.hpp>

namespace fempinn::detail {

std::vector<Row> tensor_rows() { return {}; }

}  // namespace fempinn::detail
