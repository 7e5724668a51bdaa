// The owner of an object that is known by its interface.
#pragma once

#include <memory>

#include "clfold/core/compiled.hpp"

CLFOLD_BEGIN_WARM

struct Delete {
  template <class T>
  void operator()(const T* object) const {
    delete object;
  }
};

/// With `std::default_delete`, GCC would compile every class that derives from `T`; see
/// compiled.hpp.
template <class T>
using Owned = std::unique_ptr<T, Delete>;

CLFOLD_END
