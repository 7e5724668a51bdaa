// A choice of which code to run, which each element makes for itself.
#pragma once

#include <type_traits>

#include "clfold/trace/region.hpp"

namespace clfold {
namespace detail {

/// Runs one side of a branch. `keep` takes what it returns.
template <class Side, class Keep>
void run_side(const Mask& taken, Side& side, const Keep& keep) {
  const auto body = [&] {
    const auto watched = [&] {
      LoopBody watch;
      watch.only_reads = true;
      return side();
    };
    if constexpr (std::is_void_v<decltype(side())>) {
      watched();
    } else {
      keep(watched());
    }
  };
  when_drawing(taken, body);
}

/// One value that a branch returns.
template <class T>
class BranchResult {
 public:
  BranchResult() : variable_(Value<T>(lift(T{}))) {}

  template <class X>
  void set(const X& x) {
    if constexpr (MayCount<T>) {
      // `replay` sees one side only, and must read the result as a device does.
      Provenance own = provenance_in<T>(x);
      if (own.is_small()) own.kind = Provenance::Kind::count;
      own.multiplied = 0;
      if (is_set_ && own.is_small() != provenance_.is_small()) {
        fail<InvalidArgument>(
            {"one side of a branch gives an index or a small number, and the other an unsigned "
             "value "
             "that is neither; cast both to one type, and write a number as cast<T>(constant(0))"});
      }
      provenance_ = std::exchange(is_set_, true) ? either(provenance_, own) : own;
    }
    variable_.set(meet<T>(x, true));
  }

  [[nodiscard]] Value<T> get() const { return regarded_as(variable_.get(), provenance_); }

 private:
  Variable<T> variable_;
  Provenance provenance_;
  bool is_set_ = false;
};

template <>
class BranchResult<bool> : public Variable<bool> {
 public:
  BranchResult() : Variable(Mask(false)) {}
};

template <class Side>
concept BranchSide =
    std::invocable<Side&> && (std::is_void_v<std::invoke_result_t<Side&>> ||
                              Tree<std::remove_cvref_t<std::invoke_result_t<Side&>>>);

}  // namespace detail

/// What `then()` gives where `mask` is set, and `otherwise()` elsewhere. Only the side that is
/// taken draws or has effects, and a vector skips a side that none of its lanes takes. The sides
/// return what `select` takes, or nothing.
template <detail::Logical M, detail::BranchSide Then, detail::BranchSide Otherwise>
auto branch(const M& mask, Then then, Otherwise otherwise) {
  using namespace detail;
  const Mask taken = lift(mask);
  if constexpr (std::is_void_v<decltype(then())> || std::is_void_v<decltype(otherwise())>) {
    const auto drop = [](const auto& /*result*/) {};
    run_side(taken, then, drop);
    run_side(!taken, otherwise, drop);
  } else {
    using Result = decltype(select(taken, then(), otherwise()));
    auto results =
        map_leaves([]<class T>(const Value<T>& /*leaf*/) { return BranchResult<T>(); }, Result{});
    const auto keep = [&](const auto& side) {
      for_each_leaf([](auto& result, const auto& value) { result.set(value); }, results, side);
    };
    run_side(taken, then, keep);
    run_side(!taken, otherwise, keep);
    return as_state<Result>(map_leaves([](const auto& result) { return result.get(); }, results));
  }
}

template <detail::Logical M, class Then, class Otherwise>
  requires(!detail::BranchSide<Then> || !detail::BranchSide<Otherwise>)
auto branch(const M& /*mask*/, Then then, Otherwise /*otherwise*/) {
  static_assert(detail::always_false<Then>,
                "clfold: the sides of a branch are lambdas, as in [&] { return x; }. To choose "
                "between values, use select.");
  return then;
}

/// Runs `then()` where `mask` is set, for its effects.
template <detail::Logical M, std::invocable Then>
  requires std::is_void_v<std::invoke_result_t<Then&>>
void branch(const M& mask, Then then) {
  detail::run_side(detail::lift(mask), then, nullptr);
}

}  // namespace clfold
