// `dotN` and the horizontal folds for users' OpenCL C, each composed from the next smaller one.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/core/fill.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/core/text.hpp"
#include "clfold/kernel/tokens.hpp"

CLFOLD_BEGIN_COLD

/// Writes the helpers that a text mentions, and those they are made of, each once. Halves are
/// combined last, which is the canonical order of lanes.
class VectorHelpers {
 public:
  explicit VectorHelpers(Type type) : type_(type) {}

  void add_mentioned(const std::vector<Token>& tokens) {
    for (const char* family : {"dot", "fold_sum", "fold_product", "fold_min", "fold_max"}) {
      for (const int width : {2, 3, 4, 8, 16, 32}) {
        const std::string name = cat({family, width});
        if (mentions(tokens, name) && !defines_function(tokens, name)) add(family, width);
      }
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  /// How the family combines `l` and `r`.
  [[nodiscard]] std::string combination(std::string_view family) const {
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
  [[nodiscard]] std::string wrapping(const char* a, const char* symbol, const char* b) const {
    const char* cast = is_real(type_) ? "" : size_of(type_) == 8 ? "(ulong)" : "(uint)";
    return cat({cast, a, " ", symbol, " ", cast, b});
  }

  void add(std::string_view family, int width) {
    if (contains(text_, cat({" ", family, width, "(const"}))) return;
    if (width > 2) add(family, width == 3 ? 2 : width / 2);
    const bool dot = family == "dot";
    // The family's function of `lanes`, on one part of each operand.
    const auto smaller_one = [&](int lanes, const char* part) {
      return cat({family, lanes, "(a", part, dot ? ", b" : "", dot ? part : "", ")"});
    };
    const auto lane = [&](const char* a, const char* b) { return dot ? wrapping(a, "*", b) : a; };
    std::string left = smaller_one(width / 2, width == 32 ? "_lo" : ".lo");
    std::string right = smaller_one(width / 2, width == 32 ? "_hi" : ".hi");
    if (width < 4) {
      left = width == 2 ? lane("a.x", "b.x") : smaller_one(2, ".xy");
      right = width == 2 ? lane("a.y", "b.y") : lane("a.z", "b.z");
    }
    std::string parameters;
    for (const char* name : {"a", "b"}) {
      parameters +=
          fill(width == 32 ? "const $type $name_lo, const $type $name_hi" : "const $type $name",
               {{"type", cat({name_of(type_), std::min(width, 16)})}, {"name", name}});
      if (!dot) break;
      if (*name == 'a') parameters += ", ";
    }
    text_ += fill(R"(CLFOLD_INLINE TYPE1 $family$width($parameters) {
  const TYPE1 l = $left, r = $right;
  return $combination;
}

)",
                  {{"family", family},
                   {"width", width},
                   {"parameters", parameters},
                   {"left", left},
                   {"right", right},
                   {"combination", combination(family)}});
  }

  Type type_;
  std::string text_;
};

CLFOLD_END
