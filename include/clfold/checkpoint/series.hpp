// What a call knows of the checkpoint that a series of its passes share.
#pragma once

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_COLD

/// See `SavedPasses`. Through this, a call without a checkpoint compiles none of that code.
class SeriesCheckpoint {
 public:
  virtual ~SeriesCheckpoint() = default;
  virtual void save() = 0;
};

CLFOLD_END
