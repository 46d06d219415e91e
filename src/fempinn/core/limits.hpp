// The most that an input may hold or ask for. docs/reference/limits.md states those that a real problem can meet.
//
// The readers have a few more of their own. An HDF5 dataset has at most 6 axes. A TIFF file expands no further than an
// HDF5 dataset may, and a VTU file no further than a deck. A problem file's loads may have 8 million components of
// nodal forces in all, beyond those of 64 loads on every node.
#pragma once

#include <cstddef>
#include <string_view>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {
namespace limits {

// Any case.
inline constexpr Index mesh_items = 200'000'000;  ///< Nodes, and elements. Corners and faces then fit in 32 bits.
inline constexpr Index samples = 10'000'000;
inline constexpr double field_values = 1e13;  ///< The values of one field, over all samples.
inline constexpr Index input_channels = 4096;

/// Load steps, and the least increments that one of them may ask for.
inline constexpr int increments = 10'000;
/// The terms that are substituted while constraints are eliminated.
inline constexpr Index constraint_terms = 200'000'000;
/// The rigid motions that only constraints can stop: six for each such part, and those of reference points.
inline constexpr Index constrained_motions = 3000;

// Settings.
inline constexpr Index channels = 4096;
inline constexpr Index depth = 256;
inline constexpr Index stages = 64;
inline constexpr Index batch = Index{1} << 20;
inline constexpr Index steps = 1'000'000'000'000;
inline constexpr Index threads = 1024;

/// What any file may expand to, however small it is: values of an array, or about as many nodes or members of sets.
inline constexpr Index free_items = 16'000'000;

// HDF5 files.
inline constexpr Index values_per_stored_byte = 4096;  ///< Deflate reaches 1,032, on bytes that are all the same.
inline constexpr Index model_values_per_file_byte = 4;
inline constexpr Index spare_chunk_bytes = Index{128} << 20;  ///< By which a compressed chunk may exceed its dataset.
inline constexpr Index free_entries = 20'000;  ///< Chunks, or members of groups, beyond what the file has room for.
inline constexpr Index entry_bytes = 16;       ///< The room that one chunk or member takes in the file.
inline constexpr Index spare_mesh_items = 1'000'000;  ///< Nodes beyond eight an element, or the reverse.
inline constexpr std::size_t text_bytes = 4096;
inline constexpr int virtual_depth = 8;

// Decks and Gmsh meshes.
inline constexpr std::size_t source_bytes = std::size_t{64} << 30;
inline constexpr Index items_per_source_byte = 16;
inline constexpr int include_depth = 64;
inline constexpr std::size_t name_bytes = 256;
inline constexpr std::size_t keyword_parameters = 64;

// Images.
inline constexpr Index voxels = 2'000'000'000;
inline constexpr Index voxel_values = 65'536;
inline constexpr double voxel_aspect = 1000;

// Problem files.
inline constexpr std::size_t problem_bytes = std::size_t{4} << 20;
inline constexpr int problem_depth = 8;
inline constexpr std::size_t selections = 20'000;
inline constexpr int expression_depth = 64;
inline constexpr std::size_t parameters = 256;
inline constexpr std::size_t outputs = 4096;

}  // namespace limits

/// Refuses more samples, of `values` each, than a case may have. The message starts with `what`.
void check_sample_count(Index samples, Index values, std::string_view what);

/// Call before an allocation whose size comes from an input. If the machine could not give it, this fails with
/// Failure::memory and a message that starts with `what`. `bytes` is a real number, so that no product overflows.
void require_memory(double bytes, std::string_view what);

}  // namespace fempinn::detail
