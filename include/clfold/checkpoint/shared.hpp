// What the passes of one call hold of their common checkpoint, without compiling its code.
#pragma once

#include <memory>

namespace clfold::detail {

struct SharedCheckpoint {
  std::shared_ptr<void> passes;  // A `SavedPasses`, once the first has opened it.
  void (*save)(void* passes) = nullptr;
};

}  // namespace clfold::detail
