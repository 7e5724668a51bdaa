// Several operations, or one operation on several values, in a single pass.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/op/operation.hpp"

namespace clfold {
namespace detail {
struct AllAccess;
}  // namespace detail

namespace op {

/// Runs every operation on the same values. The result is a tuple.
template <class First, class... Rest>
class All {
 public:
  static constexpr std::size_t inputs = detail::inputs_of<First>();

  All() = default;
  explicit All(First first, Rest... rest) : ops_(std::move(first), std::move(rest)...) {}

  auto start(const auto& x, const detail::Index& index) const {
    return each([&](auto i) { return detail::start(std::get<i>(ops_), x, index); });
  }
  auto merge(const auto& a, const auto& b) const {
    return each(
        [&](auto i) { return detail::merge(std::get<i>(ops_), std::get<i>(a), std::get<i>(b)); });
  }
  template <class T>
  auto finish(const auto& state, std::uint64_t count, std::type_identity<T> /*type*/) const {
    return each(
        [&](auto i) { return detail::finish<T>(std::get<i>(ops_), std::get<i>(state), count); });
  }
  template <class T>
  auto empty() const {
    return each([&](auto i) { return detail::empty_result<T>(std::get<i>(ops_)); });
  }

 private:
  friend struct detail::AllAccess;

  template <class Make>
  static auto each(const Make& make) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      // Braces fix the order in which the parts are traced.
      return std::tuple<decltype(make(std::integral_constant<std::size_t, I>{}))...>{
          make(std::integral_constant<std::size_t, I>{})...};
    }(std::index_sequence_for<First, Rest...>{});
  }

  std::tuple<First, Rest...> ops_;
};

}  // namespace op

namespace detail {

template <class Op>
inline constexpr bool is_all = false;
template <class... Ops>
inline constexpr bool is_all<op::All<Ops...>> = true;

struct AllAccess {
  template <class... Ops>
  static const std::tuple<Ops...>& parts(const op::All<Ops...>& all) {
    return all.ops_;
  }

  /// `all` with `change(part)` in place of each part.
  template <class... Ops, class Change>
  static auto transformed(const op::All<Ops...>& all, const Change& change) {
    return std::apply(
        [&](const Ops&... part) { return op::All<decltype(change(part))...>(change(part)...); },
        all.ops_);
  }
};

/// `Op` on each of a map's `K` outputs. The result is an array.
template <class Op, std::size_t K>
struct Each {
  static constexpr std::size_t inputs = K;
  static constexpr std::size_t alike_parts = K;
  Op op;

  auto start(const auto& x, const Index& index) const {
    return each([&](std::size_t i) { return detail::start(op, x[i], index); });
  }
  auto merge(const auto& a, const auto& b) const {
    return each([&](std::size_t i) { return detail::merge(op, a[i], b[i]); });
  }
  template <class T>
  auto finish(const auto& state, std::uint64_t count, std::type_identity<T> /*type*/) const {
    return each([&](std::size_t i) { return detail::finish<T>(op, state[i], count); });
  }
  template <class T>
  auto empty() const {
    return each([&](std::size_t /*i*/) { return empty_result<T>(op); });
  }

 private:
  template <class Make>
  static auto each(const Make& make) {
    return array_of<K>(make);
  }
};

/// Numbers the fields of a state, and lists those for which `pick(part, field)` holds. `part` is
/// the single operation that has the field, and `field` counts within that.
template <class Pick>
class FieldFinder {
 public:
  template <class Op, class State>
  FieldFinder(const Op& op, const State& state, Pick pick) : pick_(pick) {
    visit(op, state);
  }

  std::vector<std::size_t> found;

 private:
  template <class Op, class State>
  void visit(const Op& op, const State& state) {
    std::size_t field = 0;
    for_each_leaf(
        [&](const auto& /*leaf*/) {
          if (pick_(op, field++)) found.push_back(position_);
          ++position_;
        },
        state);
  }

  template <class... Ops, class State>
  void visit(const op::All<Ops...>& all, const State& states) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (this->visit(std::get<I>(AllAccess::parts(all)), std::get<I>(states)), ...);
    }(std::index_sequence_for<Ops...>{});
  }

  template <class Op, std::size_t K, class State>
  void visit(const Each<Op, K>& each, const State& states) {
    for (const auto& state : states) visit(each.op, state);
  }

  Pick pick_;
  std::size_t position_ = 0;
};

}  // namespace detail
}  // namespace clfold
