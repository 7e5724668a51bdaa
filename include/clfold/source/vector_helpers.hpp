// `dotN` and the horizontal folds for users' OpenCL C, each composed from the next smaller one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"
#include "clfold/source/tokens.hpp"

namespace clfold::detail {

/// Writes the helpers that a text mentions, and those they are made of, each once. Halves are
/// combined last, which is the canonical order of lanes.
class VectorHelpers {
 public:
  explicit VectorHelpers(Type type) : type_(type) {}

  CLFOLD_COLD void add_mentioned(const std::vector<Token>& tokens) {
    for (const char* family : {"dot", "fold_sum", "fold_product", "fold_min", "fold_max"}) {
      for (const int width : {2, 3, 4, 8, 16, 32}) {
        const std::string name = cat({family, width});
        if (mentions(tokens, name) && !defines_function(tokens, name)) add(family, width);
      }
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  /// How the family combines `l` and `r`.
  [[nodiscard]] CLFOLD_COLD std::string combination(std::string_view family) const {
    const bool least = family == "fold_min";
    if (least || family == "fold_max") {
      if (!is_real(type_)) return least ? "min(l, r)" : "max(l, r)";
      return least ? "l < r || isnan(l) || (l == r && signbit(l)) ? l : r"
                   : "l > r || isnan(l) || (l == r && signbit(r)) ? l : r";
    }
    return wrapping("l", family == "fold_product" ? "*" : "+", "r");
  }

 private:
  /// Signed overflow is undefined in OpenCL C, so integers go through an unsigned type.
  [[nodiscard]] CLFOLD_COLD std::string wrapping(const char* a, const char* symbol,
                                                 const char* b) const {
    if (is_real(type_)) return fill("$0 $1 $2", {a, symbol, b});
    return fill("($3)$0 $1 ($3)$2", {a, symbol, b, size_of(type_) == 8 ? "ulong" : "uint"});
  }

  CLFOLD_COLD void add(std::string_view family, int width) {
    if (contains(text_, cat({" ", family, width, "(const"}))) return;
    if (width > 2) add(family, width == 3 ? 2 : width / 2);
    const bool dot = family == "dot";
    const char* parameters = dot ? "const $0 a, const $0 b" : "const $0 a";
    std::string left = fill(dot ? "$0$1(a.lo, b.lo)" : "$0$1(a.lo)", {family, width / 2});
    std::string right = fill(dot ? "$0$1(a.hi, b.hi)" : "$0$1(a.hi)", {family, width / 2});
    if (width == 2) {
      left = dot ? wrapping("a.x", "*", "b.x") : "a.x";
      right = dot ? wrapping("a.y", "*", "b.y") : "a.y";
    } else if (width == 3) {
      left = fill(dot ? "$02(a.xy, b.xy)" : "$02(a.xy)", {family});
      right = dot ? wrapping("a.z", "*", "b.z") : "a.z";
    } else if (width == 32) {
      parameters = dot ? "const $0 a_lo, const $0 a_hi, const $0 b_lo, const $0 b_hi"
                       : "const $0 a_lo, const $0 a_hi";
      left = fill(dot ? "$016(a_lo, b_lo)" : "$016(a_lo)", {family});
      right = fill(dot ? "$016(a_hi, b_hi)" : "$016(a_hi)", {family});
    }
    text_ +=
        fill("CLFOLD_INLINE TYPE1 $0$1($2) {\n  const TYPE1 l = $3, r = $4;\n  return $5;\n}\n\n",
             {family, width, fill(parameters, {cat({name_of(type_), smaller(width, 16)})}), left,
              right, combination(family)});
  }

  Type type_;
  std::string text_;
};

}  // namespace clfold::detail
