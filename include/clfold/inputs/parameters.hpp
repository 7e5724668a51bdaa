// What the map of a gradient receives as its last argument.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "clfold/inputs/interpolate.hpp"
#include "clfold/inputs/table.hpp"

namespace clfold::detail {

/// A call's parameters, and how its map has read them.
template <class P>
struct ParameterSet {
  Table<P> values;
  std::map<std::size_t, Operand> read{};  // At a fixed index, with the latest node of each.
  bool is_indexed = false;                // Whether some index was traced.
};

/// `K` is their number, if the type knows it.
template <class P, std::size_t K = std::dynamic_extent>
class Parameters {
 public:
  /// `opening` is that of their differentiation.
  Parameters(ParameterSet<P>& set, NodeId opening)
      : set_(&set), opening_(opening), size_(set.values.size()) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  template <Integer I>
  Value<P> operator[](const I& index) const {
    const auto given = +lift(index);
    if (Access::traced(given) && size_ != 0) {
      set_->is_indexed = true;
      const Subscript place = subscript_of(given, size_, "reads parameter $number of $size");
      const auto number = place.as<std::uint32_t>() + static_cast<std::uint32_t>(first_);
      return seeded(set_->values[number], number);
    }
    const auto at = Access::number(given);
    if (std::cmp_less(at, 0) || std::cmp_greater_equal(at, size_))
      fail<InvalidArgument>({"the map reads parameter ", at, " of ", size_});
    const std::size_t number = first_ + static_cast<std::size_t>(at);
    Operand& known = set_->read[number];
    if (known.node < 0 || !Recorder::current().can_use(known) || PurityCheck::is_running()) {
      const Value<std::uint32_t> fixed = constant(static_cast<std::uint32_t>(number));
      known = Access::typed(seeded(set_->values[number], fixed)).value;
    }
    return Access::from<P>(known);
  }

  /// `count` of them from `first` on.
  [[nodiscard]] Parameters<P> slice(std::size_t first, std::size_t count) const {
    if (first > size_ || count > size_ - first) {
      fail<InvalidArgument>(
          {"the map takes ", count, " parameters from ", first, " on, of ", size_});
    }
    Parameters<P> part(*set_, opening_);
    part.first_ = first_ + first;
    part.size_ = count;
    return part;
  }

  struct Iterator {
    const Parameters* all;
    std::size_t at;

    Value<P> operator*() const { return (*all)[at]; }
    void operator++() { ++at; }
    bool operator==(const Iterator& other) const = default;
  };
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size_}; }

  /// For structured bindings.
  template <std::size_t I>
  [[nodiscard]] Value<P> get() const {
    return (*this)[I];
  }

 private:
  template <class, std::size_t>
  friend class Parameters;

  [[nodiscard]] Value<P> seeded(const Value<P>& value, const Value<std::uint32_t>& number) const {
    const NodeId id = node_of(value);
    return value_at<P>(Recorder::current().add(
        {.code = Code::seed, .type = type_of<P>, .a = id, .b = node_of(number), .c = opening_}, 0));
  }

  ParameterSet<P>* set_;
  NodeId opening_;
  std::size_t first_ = 0;
  std::size_t size_;
};

}  // namespace clfold::detail

template <class P, std::size_t K>
  requires(K != std::dynamic_extent)
struct std::tuple_size<clfold::detail::Parameters<P, K>> : std::integral_constant<std::size_t, K> {
};

template <std::size_t I, class P, std::size_t K>
struct std::tuple_element<I, clfold::detail::Parameters<P, K>> {
  using type = clfold::Value<P>;
};
