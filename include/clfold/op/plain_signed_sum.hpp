// A sum of signed integers as a vectorised loop on the host.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "clfold/core/host.hpp"
#include "clfold/op/signed_sum.hpp"

namespace clfold::detail {

/// The halves of so many elements add up within 64 bits.
inline constexpr std::size_t plain_signed_sum_limit = std::size_t{1} << 31U;

/// Of elements that are converted to `T`. It adds them wrapping, and adds their upper halves apart.
/// The two sums tell that of the lower halves, so no lane needs a carry or a wider type.
template <class T, class E>
class PlainSignedSum {
  using Word = typename SignedSum<T, 1>::Word;
  static constexpr unsigned half = 4 * sizeof(Word);

 public:
  static T of(const E* elements, std::size_t count) {
    const Halves sums = has_wide_vectors() ? widely(elements, count) : add(elements, count);
    const std::uint64_t low = (to_bits(sums.upper) << half) + sums.lower;
    const std::int64_t high = (sums.upper >> (64 - half)) + (low < sums.lower ? 1 : 0);
    const auto sum = from_bits<std::int64_t>(low);
    if (sum == static_cast<T>(sum) && high == (sum < 0 ? -1 : 0)) return static_cast<T>(sum);
    refuse_sum(type_of<T>, {"the sum ", long_decimal({{high, 64}, {sum, 64}})});
  }

 private:
  struct Halves {
    std::int64_t upper = 0;
    std::uint64_t lower = 0;
  };

  /// The halves of so many elements add up within a `Word`.
  static constexpr std::size_t block_size = std::size_t{1} << 15U;

  CLFOLD_WIDE static Halves widely(const E* elements, std::size_t count) {
    return add(elements, count);
  }

  static Halves add(const E* elements, std::size_t count) {
    // A fixed number of steps lets a compiler vectorise the inner loop at -O2.
    constexpr std::size_t run = 128;
    Halves sums;
    for (std::size_t first = 0; first < count;) {
      const std::size_t end = std::min(first + block_size, count);
      Bits<Word> wrapped = 0;
      Word upper = 0;
      const auto take = [&](E element) {
        const Word x = +static_cast<T>(element);
        wrapped += wrapping(x);
        upper += x >> half;
      };
      for (; first + run <= end; first += run) {
        for (std::size_t k = 0; k < run; ++k) take(elements[first + k]);
      }
      for (; first < end; ++first) take(elements[first]);
      sums.upper += upper;
      sums.lower += wrapped - (wrapping(upper) << half);
    }
    return sums;
  }
};

}  // namespace clfold::detail
