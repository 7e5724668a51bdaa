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
    const PurityCheck::Exempt optional(true);
    if (optional.skips()) return;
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

/// Traces or runs `sides()`, and returns what that does.
template <class Sides>
auto run_branch(const Mask& taken, bool has_only_effects, const Sides& sides) {
  ControlFault control;
  control.note(taken);
  return control.propagate(PurityCheck::around("a side of a branch", sides), has_only_effects);
}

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
    run_branch(taken, true, [&] {
      run_side(taken, then, drop);
      run_side(!taken, otherwise, drop);
      return taken;
    });
  } else {
    using Result = decltype(select(taken, then(), otherwise()));
    return run_branch(taken, false, [&] {
      auto results =
          map_leaves([]<class T>(const Value<T>& /*leaf*/) { return Variable<T>(T{}); }, Result{});
      const auto keep = [&](const auto& side) {
        for_each_leaf(
            []<class T>(Variable<T>& result, const auto& value) {
              if constexpr (std::is_same_v<T, bool>) result.set(lift(value));
              if constexpr (!std::is_same_v<T, bool>) result.set(meet<T>(value, true));
            },
            results, side);
      };
      run_side(taken, then, keep);
      run_side(!taken, otherwise, keep);
      return as_state<Result>(map_leaves([](const auto& result) { return result.get(); }, results));
    });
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
  const Mask taken = detail::lift(mask);
  detail::run_branch(taken, true, [&] {
    detail::run_side(taken, then, nullptr);
    return taken;
  });
}

}  // namespace clfold
