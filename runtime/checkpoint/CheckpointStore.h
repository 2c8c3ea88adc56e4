#pragma once

#include "runtime/checkpoint/Checkpoint.h"

#include <set>

namespace trainc::runtime {

/// The checkpoints of a job. Every rank makes the same calls, and rank 0 alone changes the folders.
class CheckpointStore {
public:
  struct Policy {
    /// Whether each shard is written by its rank, and not sent to rank 0.
    bool sharded = false;
    /// How many to keep; 0 for all.
    int64_t limit = 0;
  };

  CheckpointStore(std::filesystem::path outputFolder, Policy policy, const Manifest &manifest,
                  Device &device, World &world);

  std::filesystem::path pathOf(int64_t step) const;

  /// `checkpoint-STEP` appears only once it is whole and on the disk. Then older ones are removed,
  /// but for the best.
  void save(const Position &position, const RunSettings &settings, bool withState);

  bool isCheckpointOnRankZero(const std::filesystem::path &path);
  /// Opens and verifies one. Throws an `InputError` if any rank finds it damaged or cannot see it.
  Checkpoint open(const std::filesystem::path &path);
  /// The whole one of the highest step among those in `parent`. Damaged ones are named.
  std::optional<Checkpoint> openNewest(const std::filesystem::path &parent);

  /// Warns of the checkpoints past `step` that an earlier run has left.
  void warnOfLaterOnes(int64_t step) const;

private:
  void write(const std::filesystem::path &staging, CheckpointRecord &record, bool withState);
  bool writesShards(const std::filesystem::path &staging);
  void publish(const std::filesystem::path &staging, const std::filesystem::path &path);
  void removeOlder(const Position &position);
  void removeLeftovers() const;
  std::string fromRankZero(const std::string &message);

  std::filesystem::path folder;
  Policy policy;
  const Manifest &manifest;
  Device &device;
  World &world;
  /// These do not count towards the limit.
  std::set<std::filesystem::path> damaged;
};

} // namespace trainc::runtime
