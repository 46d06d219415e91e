// What a checkpoint holds beside its history: the groups /run, /case and /state.
// The attributes of /run are the steps and seconds done, the device, the ranks and the memory plan, and those of
// /run/settings are the settings. Those of /case are the size and CRC-32 of each of the case's datasets. /state has
// flat float64 arrays by name. The order of the samples is not stored, since it follows from the seed and the step.
#pragma once

#include <map>

#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {

void write_run(const Hdf5Object& root, const RunRecord& record, const Milestone& milestone);
Resumption read_run(const Hdf5Object& root);

/// For each dataset of a case, by its path: its size, and a checksum of its values. So the same case may come from
/// another file, or be stored in another way.
using CaseFingerprint = std::map<std::string, std::string>;

/// It reads every sample once.
CaseFingerprint fingerprint_of(const Case& problem);
void write_fingerprint(const Hdf5Object& root, const CaseFingerprint& fingerprint);
/// Refuses a case that is not the checkpoint's, naming the datasets that differ.
void check_fingerprint(const Hdf5Object& root, const CaseFingerprint& fingerprint, const std::string& case_name);

/// A value that is not finite is never written.
void write_state(const Hdf5Object& root, Checkpoints::State state);
void read_state(const Hdf5Object& root, Checkpoints::State state);

}  // namespace fempinn::detail
