// Records the adds of derivatives to a tally.
#pragma once

#include <cstdint>

#include "clfold/derive/terms.hpp"
#include "clfold/trace/functions.hpp"

CLFOLD_BEGIN_WARM

/// Adds `slope` to key `first_key + number` of a tally of this `type`. Lanes whose `first_key` is
/// all ones add nothing.
inline NodeId add_to_tally(const RuleSet& rules, Type type, NodeId first_key, NodeId number,
                           NodeId slope) {
  using Key = std::uint32_t;
  Recorder& recorder = Recorder::current();
  const Terms terms(rules, type);
  const NodeId value = terms.converted(slope);
  const NodeId is_zero = recorder.add({.code = Code::equal,
                                       .mask_size = static_cast<std::uint8_t>(size_of(type)),
                                       .a = value,
                                       .b = terms.number(0)});
  const Value<Key> first = value_at<Key>(first_key);
  const Value<Key> key =
      select((first == ~Key{0}) | value_at<bool>(is_zero), ~Key{0}, first + value_at<Key>(number));
  return recorder.add(
      {.code = Code::tally, .type = type, .varying = true, .a = node_of(key), .b = value});
}

CLFOLD_END
