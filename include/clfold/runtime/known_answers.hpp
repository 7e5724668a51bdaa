// A short kernel whose results IEEE 754 fixes, and what a wrong one says about a device.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "clfold/codegen/dialect.hpp"
#include "clfold/codegen/rounded.hpp"

CLFOLD_BEGIN_COLD

/// In the order of blame: one fault can cause those after it.
enum class Flaw : std::uint8_t {
  rounding,
  contraction,
  fma,
  division,
  square_root,
  conversion,
  denormals,
  specials,
  none
};

/// Every formula on every case, on scalars and on vectors of four. A number takes 64 bits in
/// either type, and the data is a row of `cases` for each operand, and then for each result.
class KnownAnswers {
 public:
  static constexpr std::size_t cases = 512;
  static constexpr std::size_t formulas = 11;
  static constexpr std::size_t words = (3 + 2 * formulas) * cases;  // For one type.

  explicit KnownAnswers(Type type)
      : single_(type == Type::f32),
        fraction_bits_(single_ ? 23 : 52),
        sign_(std::uint64_t{1} << (single_ ? 31U : 63U)),
        infinity_(sign_ - unit()),
        one_(sign_ / 2 - unit()) {}

  /// The kernel `known_answers`, on the words of float and then on those of double.
  static std::string source(Rounding rounding, bool with_double) {
    std::string text = preamble(with_double);
    std::string calls;
    for (const Type type : {Type::f32, Type::f64}) {
      if (type == Type::f64 && !with_double) break;
      const bool own = type == Type::f32 && rounding == Rounding::library;
      for (const int lanes : {1, 4}) {
        const std::string name = vector_name(type, lanes);
        if (own) append(text, {rounded_definition(true, lanes), rounded_definition(false, lanes)});
        text += fill(probe,
                     {{"real", name},
                      {"bits", vector_name(integer_type(size_of(type), false), lanes)},
                      {"lanes", lanes == 1 ? "" : "4"},
                      {"cases", cases},
                      {"row", lanes == 1 ? 3 : 3 + formulas},
                      {"quotient", own ? cat({"rounded_divide_", name, "(a, b)"}) : "((a) / (b))"},
                      {"root", own ? cat({"rounded_sqrt_", name}) : "sqrt"}});
        append(calls, {"  if (i % ", lanes, " == 0) probe_", name, "(data + ",
                       type == Type::f32 ? 0 : words, " + i);\n"});
      }
    }
    return cat({text, "__kernel void known_answers(__global ulong* data) {\n",
                "  const uint i = get_global_id(0);\n", calls, "}\n"});
  }

  /// No floating arithmetic is done here, so the host's flags and modes have no say.
  void write_operands(std::uint64_t* data) const {
    const std::array<std::uint64_t, 8> specials{
        0,    sign_,         infinity_,         sign_ | infinity_, infinity_ | unit() / 2,
        one_, infinity_ - 1, sign_ | (one_ + 3)};
    std::uint64_t random = 0;
    for (std::size_t operand = 0; operand < 3; ++operand) {
      for (std::size_t i = 0; i < cases; ++i) {
        random = mix(random, 1);
        const std::uint64_t digits =
            random >> (64 - fraction_bits_) | ((random >> 8U & 1U) * sign_);
        const std::uint64_t ordinary = digits + one_ + (random >> 4U & 7U) * unit() - 3 * unit();
        data[operand * cases + i] =
            i >= first_special ? specials[(operand == 1 ? i / 8 : i + operand * (i / 16)) % 8]
            : i >= first_denormal && operand != 1 ? digits
                                                  : ordinary;
      }
    }
    // A product halfway between two numbers, and an addend that an fma in a wider type would lose.
    data[0] = one_ + (unit() >> (single_ ? 12U : 26U));
    data[cases] = one_ + (unit() >> (single_ ? 12U : 27U));
    data[2 * cases] = one_ - 120 * unit();
  }

  /// The first flaw that the results expose.
  [[nodiscard]] Flaw first_flaw(const std::uint64_t* data) const {
    for (std::size_t flaw = 0; flaw < known_in_float.size(); ++flaw) {
      for (const std::size_t first_row : {std::size_t{3}, 3 + formulas}) {
        if (digest(data + first_row * cases, static_cast<Flaw>(flaw)) !=
            (single_ ? known_in_float : known_in_double)[flaw]) {
          return static_cast<Flaw>(flaw);
        }
      }
    }
    return Flaw::none;
  }

  /// Of the results that bear on this flaw.
  [[nodiscard]] std::uint32_t digest(const std::uint64_t* results, Flaw flaw) const {
    std::uint64_t state = 0;
    for (std::size_t at = 0; at < formulas * cases; ++at) {
      const Flaw shown = at % cases >= first_special    ? Flaw::specials
                         : at % cases >= first_denormal ? Flaw::denormals
                                                        : shown_by_formula[at / cases];
      const bool is_nan = (results[at] & ~sign_) > infinity_;
      if (shown == flaw) state = mix(state, is_nan ? ~std::uint64_t{0} : results[at]);
    }
    return static_cast<std::uint32_t>(state);
  }

 private:
  static constexpr std::size_t first_denormal = cases - 128;
  static constexpr std::size_t first_special = cases - 64;

  static constexpr const char* probe = R"(#define vload(offset, from) (from)[offset]
#define vstore(x, offset, to) (to)[offset] = x
#define OPERAND(row) as_$real(convert_$bits(vload$lanes(0, data + row * $cases)))
#define RESULT(row, x) vstore$lanes(convert_ulong$lanes(as_$bits(x)), 0, data + ($row + row) * $cases)
#define DIVIDE(a, b) $quotient
CLFOLD_INLINE void probe_$real(__global ulong* data) {
  const $real a = OPERAND(0), b = OPERAND(1), c = OPERAND(2), zero = 0, three = 3;
  const ulong$lanes whole = vload$lanes(0, data) * 0x9E3779B97F4A7C15ul;
  RESULT(0, (a + c) - c);
  RESULT(1, a * b * c);
  RESULT(2, b != b ? c : a + zero);
  RESULT(3, a * c + b);
  RESULT(4, fma(a, b, c));
  RESULT(5, DIVIDE(a, b));
  RESULT(6, DIVIDE(a, three));
  RESULT(7, $root(fabs(a)));
  RESULT(8, convert_$real(whole));
  RESULT(9, convert_$real(convert_int$lanes(convert_$real(whole >> 40) * 0.375f)) + rint(b));
  RESULT(10, convert_$real(convert_float$lanes(b)));
}
#undef OPERAND
#undef RESULT
#undef DIVIDE

)";

  static constexpr std::array<Flaw, formulas> shown_by_formula{
      Flaw::rounding,   Flaw::rounding,   Flaw::rounding,  Flaw::contraction,
      Flaw::fma,        Flaw::division,   Flaw::division,  Flaw::square_root,
      Flaw::conversion, Flaw::conversion, Flaw::conversion};

  // tests/faults/arithmetic_test.cpp computes the same results on the host.
  static constexpr std::array<std::uint32_t, 8> known_in_float{0xEE1E38F1, 0x9EBD1164, 0x7E43416A,
                                                               0xE1143E62, 0x55BC1EEE, 0x3067C6C1,
                                                               0x09492A06, 0x2D69E451};
  static constexpr std::array<std::uint32_t, 8> known_in_double{0xDEE3A3A4, 0x80E048A7, 0x5D13F4BF,
                                                                0x6FC414C9, 0xC7939BE8, 0xA2E3A57B,
                                                                0xC796E123, 0xF3E79B53};

  [[nodiscard]] std::uint64_t unit() const { return std::uint64_t{1} << fraction_bits_; }

  static std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
    state = (state + word) * 0x9E3779B97F4A7C15;
    return state ^ state >> 29U;
  }

  bool single_;
  unsigned fraction_bits_;
  std::uint64_t sign_;
  std::uint64_t infinity_;
  std::uint64_t one_;
};

CLFOLD_END
