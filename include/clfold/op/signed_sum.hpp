// Sums of signed integers, in enough words to tell whether the result fits its type.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <tuple>
#include <type_traits>

#include "clfold/op/arithmetic.hpp"
#include "clfold/op/combined.hpp"
#include "clfold/trace/checks.hpp"

namespace clfold::detail {

/// `what` is the subject of the message, such as "a sum".
[[noreturn]] inline void refuse_sum(Type type, Pieces what) {
  fail<MapFault>({cat(what), " does not fit ", name_of(type), " (", 8 * size_of(type),
                  " bits); use a wider type, such as ",
                  type == Type::i64 ? "double" : "std::int64_t"});
}

/// The lowest `bits` of `number` are a part of a longer integer.
struct SumWord {
  std::int64_t number;
  unsigned bits;
};

/// The decimal of an integer in two's complement, whose highest word comes first.
inline std::string long_decimal(std::initializer_list<SumWord> words) {
  std::string digits = "0";
  const auto multiply_add = [&](int factor, int carry) {
    for (std::size_t i = digits.size(); i-- > 0; carry /= 10) {
      carry += factor * (digits[i] - '0');
      digits[i] = static_cast<char>('0' + carry % 10);
    }
    if (carry != 0) digits.insert(0, 1, '1');
  };
  const bool negative = words.begin()->number < 0;
  for (const SumWord& word : words) {
    const std::uint64_t magnitude = to_bits(negative ? ~word.number : word.number);
    for (unsigned bit = word.bits; bit-- > 0;)
      multiply_add(2, static_cast<int>(magnitude >> bit & 1U));
  }
  if (negative) multiply_add(1, 1);
  return cat({negative ? "-" : "", digits});
}

/// Stands for `op::Sum`, or for `op::Dot` if there are two `Inputs`. The state is the sum wrapped
/// to `T`, and an array with one higher word for each input.
template <std::signed_integral T, std::size_t Inputs>
class SignedSum {
 public:
  static constexpr std::size_t inputs = Inputs;
  using Word = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
  using State = std::tuple<Value<T>, std::array<Value<Word>, Inputs>>;

  static State start(const Value<T>& x)
    requires(Inputs == 1)
  {
    return {x, {sign_of(convert<Word>(x))}};
  }

  static State start(const std::array<Value<T>, 2>& pair)
    requires(Inputs == 2)
  {
    const Value<T> low = convert<T>(pair[0] * pair[1]);
    const Value<Word> high = upper_product(pair[0], pair[1]);
    return {low, {high, sign_of(high)}};
  }

  static State merge(const State& a, const State& b) {
    const auto& [a_low, a_high] = a;
    const auto& [b_low, b_high] = b;
    const Value<T> low = convert<T>(a_low + b_low);
    const Value<Word> carry = carry_of(low, a_low);
    if constexpr (Inputs == 1) {
      return {low, {add_highest(a_high[0], b_high[0], carry)}};
    } else {
      const Value<Word> part = a_high[0] + b_high[0];
      const Value<Word> middle = part + carry;
      const Value<Word> first_carry = carry_of(part, a_high[0]);
      return {low,
              {middle, add_highest(a_high[1], b_high[1], first_carry + carry_of(middle, part))}};
    }
  }

  static T finish(const std::tuple<T, std::array<Word, Inputs>>& state) {
    const auto& [low, high] = state;
    const Word sign = low < 0 ? -1 : 0;
    if (high.front() == sign && high.back() == sign) return low;
    if (high.back() == lost) refuse_sum(type_of<T>, {"a sum"});
    refuse_sum(type_of<T>, {"the sum ", long_decimal({{high.back(), word_bits},
                                                      {high.front(), Inputs == 2 ? word_bits : 0},
                                                      {low, low_bits}})});
  }

  static Value<T> finish(const State& state) {
    const auto& [low, high] = state;
    const Value<Word> sign = sign_of(convert<Word>(low));
    const Mask at_front = high.front() == sign;
    return guarded(low, at_front & (high.back() == sign), low,
                   "has a sum in `over` that does not fit its type; use a wider one");
  }

  template <class>
  static T empty() {
    return 0;
  }

 private:
  static constexpr unsigned low_bits = 8 * sizeof(T);
  static constexpr unsigned word_bits = 8 * sizeof(Word);
  /// A highest word that has itself overflowed.
  static constexpr Word lost = std::numeric_limits<Word>::min();

  static Value<Word> sign_of(const Value<Word>& word) { return word >> constant(word_bits - 1); }

  /// 1 if `sum`, to which `term` was added, has wrapped as an unsigned number. Else 0.
  template <class X>
  static Value<Word> carry_of(const Value<X>& sum, const Value<X>& term) {
    const Value<Bits<X>> bits = clfold::bit_cast<Bits<X>>(sum);
    return cast<Word>(bits < clfold::bit_cast<Bits<X>>(term));
  }

  /// A word of 32 bits can overflow only after 2^32 elements. No launch has so many, so only the
  /// host's merges of a long source need to look.
  static Value<Word> add_highest(const Value<Word>& a, const Value<Word>& b,
                                 const Value<Word>& carry) {
    if constexpr (sizeof(Word) == 4) {
      if (!Recorder::recording() || Recorder::current().graph().is_long_merge) {
        const auto wide = [](const Value<Word>& word) { return convert<std::int64_t>(word); };
        const Value<std::int64_t> sum = wide(a) + wide(b) + wide(carry);
        const Value<Word> narrow = convert<Word>(sum);
        return select((a == lost) | (b == lost) | (wide(narrow) != sum), lost, narrow);
      }
    }
    return a + b + carry;
  }

  /// What the exact product has above the bits of a `T`.
  static Value<Word> upper_product(const Value<T>& a, const Value<T>& b) {
    if constexpr (sizeof(T) < 8) {
      using Wide = std::conditional_t<sizeof(T) == 4, std::int64_t, std::int32_t>;
      const Value<Wide> wide = convert<Wide>(a);
      return convert<Word>(wide * convert<Wide>(b) >> constant(low_bits));
    } else {
      // Read as unsigned, a negative factor is 2^64 too great.
      const Value<std::uint64_t> bits = clfold::bit_cast<std::uint64_t>(a);
      Value<Word> high =
          clfold::bit_cast<Word>(multiply_high(bits, clfold::bit_cast<std::uint64_t>(b)));
      high -= sign_of(convert<Word>(a)) & b;
      high -= sign_of(convert<Word>(b)) & a;
      return high;
    }
  }
};

template <class Op>
inline constexpr bool is_signed_sum = false;
template <class T, std::size_t Inputs>
inline constexpr bool is_signed_sum<SignedSum<T, Inputs>> = true;

/// Only these very types: one that derives from them may merge in another way.
template <class Op, class T>
concept SumsSigned =
    std::signed_integral<T> && (std::same_as<Op, op::Sum> || std::same_as<Op, op::Dot>);

/// The operation that does the work of `op` on values of `T`.
template <class T, class Op>
auto with_checked_sums(const Op& op) {
  if constexpr (SumsSigned<Op, T>) {
    return SignedSum<T, inputs_of<Op>()>{};
  } else if constexpr (std::signed_integral<T> && is_all<Op>) {
    return AllAccess::transformed(op, [](const auto& part) { return with_checked_sums<T>(part); });
  } else {
    return op;
  }
}

}  // namespace clfold::detail
