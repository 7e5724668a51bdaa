// Turns checkpoints into those that an earlier release might have written.
#pragma once

#include <functional>
#include <string>

#include <clfold/checkpoint/format.hpp>

namespace test {

/// The file in format 2, after `change(work)`.
inline std::string in_format_2(const std::string& bytes,
                               const std::function<void(clfold::detail::SavedWork&)>& change) {
  using Format = clfold::detail::CheckpointFormat;
  clfold::detail::SavedWork work = Format::decode(bytes, "it");
  change(work);
  std::string text = Format::encode(work);
  text.resize(text.size() - 16);
  return clfold::detail::seal(text.replace(0, text.find('\n'), "clfold checkpoint 2"));
}

inline std::string in_format_2(const std::string& bytes) {
  return in_format_2(bytes, [](const clfold::detail::SavedWork& /*work*/) {});
}

/// The file in format 2, as if its map had been traced differently.
inline std::string retraced(const std::string& bytes) {
  return in_format_2(bytes, [](clfold::detail::SavedWork& work) {
    work.job.map = work.job.map * 3 + 1;
    for (auto& pass : work.passes) pass.digest = pass.digest * 3 + 1;
  });
}

}  // namespace test
