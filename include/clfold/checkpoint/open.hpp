// Opens a checkpoint for one job.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "clfold/checkpoint/passes.hpp"
#include "clfold/checkpoint/shared.hpp"

namespace clfold::detail {

/// With `shared`, the job is one of a call's passes.
CLFOLD_FUNCTION std::unique_ptr<CheckpointFile> open_checkpoint(
    const std::string& path, double interval, SharedCheckpoint* shared, const Job& job,
    const std::vector<Device>& devices, bool keeps_promise) {
  if (shared == nullptr)
    return std::make_unique<OpenCheckpointFile>(path, interval, job, devices, keeps_promise);
  using Passes = SavedPasses;
  const JobIdentity name = identify<GraphDigest>(job, devices);
  if (!shared->passes) {
    shared->passes = std::make_shared<Passes>(path, interval, name, keeps_promise);
    shared->save = [](void* passes) { static_cast<Passes*>(passes)->save(); };
  }
  return std::make_unique<PassFile>(*static_cast<Passes*>(shared->passes.get()), job, name);
}

}  // namespace clfold::detail
