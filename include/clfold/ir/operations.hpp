// The table of operations: their types, spelling, value on the host and name in a digest.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "clfold/core/fma.hpp"
#include "clfold/core/scalar.hpp"

namespace clfold::detail {

// An expression's row has, in this order:
//   its code, and the number of its operands `a`, `b` and `c`
//   the types that its last operand may have, and how its own type follows
//   its OpenCL C, on scalars and on vectors
//   its cost, in additions
//   two words for the digest, which checkpoints depend on and which must never change
//   its value on the host, which must have the device's bits; `R` is its type, and `A` that of `a`
//
// clang-format off
#define CLFOLD_EXPRESSIONS(ROW)                                                                               \
  ROW(add,           2, numbers,  wraps,  "$a + $b",           1, "arithmetic",  "+",  wrapping(a) + wrapping(b))     \
  ROW(subtract,      2, numbers,  wraps,  "$a - $b",           1, "arithmetic",  "-",  wrapping(a) - wrapping(b))     \
  ROW(multiply,      2, numbers,  wraps,  "$a * $b",           1, "arithmetic",  "*",  wrapping(a) * wrapping(b))     \
  ROW(divide,        2, numbers,  same,   "$a / $b",           8, "arithmetic",  "/",  a / b)                 \
  ROW(remainder,     2, integers, same,   "$a % $b",           8, "arithmetic",  "%",  a % b)                 \
  ROW(negate,        1, reals,    same,   "-($a)",             1, "negate",      "",   -a)                    \
  ROW(bit_and,       2, bits,     same,   "$a & $b",           1, "bitwise",     "&",  +a & +b)               \
  ROW(bit_or,        2, bits,     same,   "$a | $b",           1, "bitwise",     "|",  +a | +b)               \
  ROW(bit_xor,       2, bits,     same,   "$a ^ $b",           1, "bitwise",     "^",  +a ^ +b)               \
  ROW(bit_not,       1, integers, same,   "~$a",               1, "invert",      "",   ~a)                    \
  ROW(mask_not,      1, masks,    same,   "!$a",               1, "invert",      "",   !a)                    \
  ROW(shift_left,    2, integers, wraps,  "$a << $b",          1, "shift",       "<<", wrapping(a) << places(b))  \
  ROW(shift_right,   2, integers, same,   "$a >> $b",          1, "shift",       ">>", a >> places(b))        \
  ROW(less,          2, numbers,  mask,   "$a < $b",           1, "compare",     "<",  a < b)                 \
  ROW(at_most,       2, numbers,  mask,   "$a <= $b",          1, "compare",     "<=", a <= b)                \
  ROW(greater,       2, numbers,  mask,   "$a > $b",           1, "compare",     ">",  a > b)                 \
  ROW(at_least,      2, numbers,  mask,   "$a >= $b",          1, "compare",     ">=", a >= b)                \
  ROW(equal,         2, numbers,  mask,   "$a == $b",          1, "compare",     "==", a == b)                \
  ROW(unequal,       2, numbers,  mask,   "$a != $b",          1, "compare",     "!=", a != b)                \
  ROW(select,        3, anything, same,   "$a ? $b : $c",      1, "select",      "",   a ? b : c)             \
  ROW(convert,       1, numbers,  stated, "convert_$type($a)", 1, "convert",     "",   a)                     \
  ROW(reinterpret,   1, numbers,  stated, "as_$type($a)",      1, "reinterpret", "",   from_bits<R>(to_bits(a))) \
  ROW(fabs,          1, reals,    same,   "fabs($a)",          1, "builtin", "fabs",     std::fabs(a))        \
  ROW(sqrt,          1, reals,    same,   "sqrt($a)",          1, "builtin", "sqrt",     square_root(a))      \
  ROW(floor,         1, reals,    same,   "floor($a)",         1, "builtin", "floor",    std::floor(a))       \
  ROW(ceil,          1, reals,    same,   "ceil($a)",          1, "builtin", "ceil",     std::ceil(a))        \
  ROW(trunc,         1, reals,    same,   "trunc($a)",         1, "builtin", "trunc",    std::trunc(a))       \
  ROW(rint,          1, reals,    same,   "rint($a)",          1, "builtin", "rint",     std::rint(a))        \
  ROW(fma,           3, reals,    same,   "fma($a, $b, $c)",   1, "builtin", "fma",      fused_multiply_add(a, b, c)) \
  ROW(multiply_high, 2, naturals, same,   "mul_hi($a, $b)",    1, "builtin", "mul_hi",   upper_half(a, b))  \
  ROW(popcount,      1, integers, same,   "popcount($a)",      1, "builtin", "popcount", std::popcount(to_bits(a)))

// The other nodes have a role, and a word for the digest.
#define CLFOLD_OTHER_NODES(ROW)                                                                    \
  ROW(input,        leaf,      "input")        /* Input number `data`. */                          \
  ROW(parameter,    leaf,      "number")       /* Kernel argument number `data`. */                \
  ROW(literal,      leaf,      "number")       /* The bits in `data`. */                           \
  ROW(load,         pure,      "load")         /* Array `data`'s element, or its member at `a`. */ \
  ROW(gather,       pure,      "gather")       /* Element `a` of array `data`. */                  \
  ROW(driver,       pure,      "builtin")      /* The driver's function `name`, with its bits. */  \
  ROW(call,         pure,      "call")         /* `function` on `data` arguments from `first`. */  \
  ROW(result,       pure,      "result")       /* Output `data` of call `a`. */                    \
  ROW(foreign,      pure,      "opencl")       /* Users' text, with arguments as for a call. */    \
  ROW(saved,        pure,      "saved")        /* `a`, which a sweep keeps at offset `data`. */    \
  ROW(result_number, pure,     "result number") /* Which of a sweep's results this is. */          \
  ROW(replicate,    pure,      "replicate")    /* Which of the replicates this is. */              \
  ROW(seed,         pure,      "seed")         /* `a`, which varies; see derive/differentiation.hpp. */  \
  ROW(slope,        pure,      "slope")        /* Of `a`, by the seeds of `b`. */                  \
  ROW(adjoints,     pure,      "adjoints")     /* Those slopes, for the tally's keys from `c` on. */ \
  ROW(check,        pure,      "check")        /* Against fault `data`; see `checked_value`. */    \
  ROW(variable,     declares,  "variable")     /* Starts as `a`; `data` marks a loop's scratch. */  \
  ROW(read,         reads,     "read")         /* Of variable `a`, or the step of loop `a`. */     \
  ROW(exchange,     reads,     "exchange")     /* `a` of a team's member `own ^ data`; for 0, the first's. */ \
  ROW(assign,       changes,   "assign")       /* Variable `a` becomes `b`. */                     \
  ROW(cells,        declares,  "cells")        /* A private array of `data` copies of any `a`. */  \
  ROW(read_cell,    reads,     "read cell")    /* Cell `b` of `a`. */                              \
  ROW(assign_cell,  changes,   "assign cell")  /* Cell `c` of `a` becomes `b`. */                  \
  ROW(begin_if,     declares,  "if")           /* For the lanes where `a` is set. */               \
  ROW(begin_loop,   declares,  "loop")         /* `a` steps, the same in all lanes. */             \
  ROW(begin_repeat, declares,  "repeat")       /* Until all lanes have left. */                    \
  ROW(leave_unless, changes,   "leave unless") /* Lanes without `b` leave repeat `a`. */           \
  ROW(end,          closes,    "end")          /* Of region `a`. */                                \
  ROW(raise,        effect,    "raise")        /* The lanes in `a` are at fault. */                \
  ROW(scatter,      effect,    "scatter")      /* Element `a` of array `data` becomes `b`. */ \
  ROW(tally,        effect,    "tally")        /* Adds `b` to key `a`; see jobs/tally/job.hpp. */
// clang-format on

#define CLFOLD_CODE(code, ...) code,
enum class Code : std::uint8_t { CLFOLD_OTHER_NODES(CLFOLD_CODE) CLFOLD_EXPRESSIONS(CLFOLD_CODE) };
#undef CLFOLD_CODE

enum class Role : std::uint8_t {
  leaf,      // Needs no statement.
  pure,      // Depends on its operands alone, and cannot fail.
  reads,     // What `a` holds at this point.
  declares,  // A variable or a region.
  changes,   // What `a` holds, or how long it runs.
  closes,
  effect,  // Matters even if no output depends on it.
};

enum class Takes : std::uint8_t {
  reals = 1,
  naturals = 2,
  signed_integers = 4,
  masks = 8,
  integers = naturals | signed_integers,
  numbers = reals | integers,
  bits = integers | masks,
  anything = numbers | masks,
};

enum class Gives : std::uint8_t {
  same,    // The last operand's type.
  wraps,   // The same, and signed integers wrap round.
  mask,    // As wide as the operands.
  stated,  // Any number.
};

struct OperationRow {
  Role role;
  const char* kind;
  const char* detail = "";
  int arity = 0;
  Takes takes = Takes::anything;
  Gives gives = Gives::stated;
  const char* spelling = nullptr;  // Only expressions have one.
  double cost = 1;
};

#define CLFOLD_OTHER_ROW(code, role, kind) OperationRow{Role::role, kind},
#define CLFOLD_ROW(code, arity, takes, gives, spelling, cost, kind, detail, ...) \
  OperationRow{Role::pure, kind, detail, arity, Takes::takes, Gives::gives, spelling, cost},
inline constexpr std::array operation_table{CLFOLD_OTHER_NODES(CLFOLD_OTHER_ROW)
                                                CLFOLD_EXPRESSIONS(CLFOLD_ROW)};
#undef CLFOLD_ROW
#undef CLFOLD_OTHER_ROW

constexpr const OperationRow& row_of(Code code) {
  return operation_table[static_cast<std::size_t>(code)];
}

constexpr bool opens_region(Code code) {
  return code == Code::begin_if || code == Code::begin_loop || code == Code::begin_repeat;
}

/// Whether the expression can give a `result` from a last operand of type `operand`.
constexpr bool is_well_typed(Code code, Type result, Type operand) {
  const OperationRow& row = row_of(code);
  const Takes given = is_real(operand)             ? Takes::reals
                      : operand == Type::mask      ? Takes::masks
                      : is_signed_integer(operand) ? Takes::signed_integers
                                                   : Takes::naturals;
  return (static_cast<unsigned>(row.takes) & static_cast<unsigned>(given)) != 0 &&
         (row.gives == Gives::stated ? result != Type::mask
                                     : result == (row.gives == Gives::mask ? Type::mask : operand));
}

/// A number in the type in which it adds and multiplies without undefined overflow.
template <class T>
constexpr auto wrapping(T number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<decltype(Bits<T>{} + 0U)>(number);
  } else {
    return number;
  }
}

template <class T>
constexpr unsigned places(T count) {
  return static_cast<unsigned>(to_bits(count) % (8 * sizeof(T)));
}

/// Of the product of unsigned numbers.
template <class T>
constexpr std::uint64_t upper_half(T a, T b) {
  const std::uint64_t x = a;
  const std::uint64_t y = b;
  if constexpr (sizeof(T) < 8) return x * y >> (8 * sizeof(T) % 64);
  constexpr std::uint64_t low = 0xFFFFFFFF;
  const std::uint64_t first = (x >> 32U) * (y & low) + ((x & low) * (y & low) >> 32U);
  const std::uint64_t second = (x & low) * (y >> 32U) + (first & low);
  return (x >> 32U) * (y >> 32U) + (first >> 32U) + (second >> 32U);
}

/// Passing through memory keeps the host compiler from fusing one operation with the next.
template <class T>
T rounded(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    const volatile T stored = number;
    return stored;
  } else {
    return number;
  }
}

/// `HostValue<code>::of<R>(operands...)` is the expression's value. `exactly` serves where no other
/// operation follows that could be fused with it.
template <Code code>
struct HostValue;

#define CLFOLD_HOST_VALUE(code, arity, takes, gives, spelling, cost, kind, detail, ...) \
  template <>                                                                           \
  struct HostValue<Code::code> {                                                        \
    template <class R, class A, class B = int, class C = int>                           \
    static R exactly(A a, [[maybe_unused]] B b = {}, [[maybe_unused]] C c = {}) {       \
      return static_cast<R>(__VA_ARGS__);                                               \
    }                                                                                   \
    template <class R, class... X>                                                      \
    static R of(X... operands) {                                                        \
      return rounded(exactly<R>(operands...));                                          \
    }                                                                                   \
  };
CLFOLD_EXPRESSIONS(CLFOLD_HOST_VALUE)
#undef CLFOLD_HOST_VALUE

}  // namespace clfold::detail
