// What a call knows of the checkpoint that a series of its passes share.
#pragma once

namespace clfold::detail {

/// See `SavedPasses`. Through this, a call without a checkpoint compiles none of that code.
class SeriesCheckpoint {
 public:
  virtual ~SeriesCheckpoint() = default;
  virtual void save() = 0;
};

}  // namespace clfold::detail
