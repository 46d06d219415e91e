#pragma once

namespace fempinn::detail {

/// The first argument of a public class's member that is there for the library's own use, and may change.
struct Internal {};

}  // namespace fempinn::detail
