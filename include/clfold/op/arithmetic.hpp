// Sums and products.
#pragma once

#include "clfold/op/operation.hpp"

namespace clfold::op {

/// Unsigned integers wrap. A signed sum that does not fit its type is an `InvalidArgument`.
struct Sum {
  static auto merge(auto a, auto b) { return a + b; }
  template <class T>
  static T empty() {
    return 0;
  }
};

/// Integers wrap.
struct Product {
  static auto merge(auto a, auto b) { return a * b; }
  template <class T>
  static T empty() {
    return 1;
  }
};

/// The sum of the products of pairs. Both factors are converted to `T` first.
struct Dot : Sum {
  static constexpr std::size_t inputs = 2;
  template <class T>
  static Value<T> start(const std::array<Value<T>, 2>& pair) {
    return pair[0] * pair[1];
  }
};

}  // namespace clfold::op
