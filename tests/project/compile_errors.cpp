// Each case must give one readable compile error. The text after "expect:" must be in it.
#include <clfold/clfold.hpp>

int main() {
  using namespace clfold;
  const std::vector<float> values{1};
#if CASE == 1  // expect: Scalar<T>
  Reduce<long double> reduce;
#elif CASE == 2  // expect: Width<N>
  Reduce<float, 3> reduce;
#elif CASE == 3  // expect: a traced value cannot decide `if`
  Sum<float>{}(values, [](auto x) {
    if (x > 0) return x;
    return -x;
  });
#elif CASE == 4  // expect: a map must be a generic lambda
  Sum<float>{}(values, [](float x) { return x; });
#else
  return static_cast<int>(Sum<float>{}(values));
#endif
}
