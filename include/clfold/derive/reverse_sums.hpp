// Defines how reverse mode undoes sums, which need no tape: loops that only accumulate, and
// `over`s.
#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "clfold/derive/reverse.hpp"

CLFOLD_BEGIN_WARM

inline bool Reverse::reads_other_stores(const Visit& visit) const {
  const std::vector<NodeId> taken = taken_by(visit.region);
  return std::any_of(taken.begin(), taken.end(), [&](NodeId id) {
    return is_store(section_[id].code) && std::ranges::count(visit.sums, id) == 0;
  });
}

inline void Reverse::do_with_slopes(Visit& visit) {
  const NodeId sum = visit.sums[0];
  const NodeId one = terms(sum).number(1);
  if (is_over(section_[visit.region])) {
    visit.slopes = sum_over_terms(visit, {one}, true);
  } else {
    std::map<NodeId, NodeId> outer;
    for (const NodeId id : taken_by(visit.region))
      outer[id] = std::exchange(sums_[id], new_sum(id, id == sum ? one : terms(id).untouched()));
    enter_and_undo(visit.region);
    for (const auto& [id, earlier] : outer) {
      const Store own(std::exchange(sums_[id], earlier));
      if (id != sum) visit.slopes[id] = own.get();
    }
  }
  visit.total = Store(copies.of(sum)).get();
}

inline void Reverse::pass_on_slopes(const Visit& visit) {
  const NodeId adjoint = Store(sums_[visit.sums[0]]).get();
  for (const auto& [id, slope] : visit.slopes) {
    const Terms own = terms(id);
    NodeId share = own.converted(adjoint);
    if (!section_.is_own_seed(id)) share = own.where_touched(slope, share);
    pass_on(id, own.backward({PartialDerivative::Kind::steep_factor, slope}, share,
                             own.converted(visit.total)));
  }
}

inline void Reverse::do_and_undo_term(const Visit& visit, const std::vector<NodeId>& adjoints) {
  std::vector<NodeId> outer;
  outer.reserve(adjoints.size());
  for (std::size_t i = 0; i < adjoints.size(); ++i)
    outer.push_back(std::exchange(sums_[visit.sums[i]], new_sum(visit.sums[i], adjoints[i])));
  do_and_undo(visit.region + 1, merge_of(section_, ends_[visit.region]));
  for (std::size_t i = 0; i < adjoints.size(); ++i) sums_[visit.sums[i]] = outer[i];
}

// The adjoints are further fields of the state. So they are summed in the canonical order, and a
// team shares them as it does the value.
inline std::map<NodeId, NodeId> Reverse::sum_over_terms(const Visit& visit,
                                                        const std::vector<NodeId>& adjoints,
                                                        bool with_value) {
  struct Field {
    NodeId of;
    NodeId* sum;  // Where `total_of` looks.
    NodeId outer;
    Store all;
    NodeId left = no_node;
  };
  std::vector<Field> fields;
  for (const NodeId id : taken_by(visit.region)) {
    NodeId* sum = has_total(id) ? &totals_[number_of(id)] : &sums_[id];
    if (is_store(section_[id].code) || std::ranges::count(fields, sum, &Field::sum) != 0) continue;
    fields.push_back({id, sum, *sum, Store(new_sum(id, terms(id).untouched()))});
  }
  const NodeId end = ends_[visit.region];
  const NodeId merge = merge_of(section_, end);
  copies.copy(visit.region);
  for (const Field& field : fields) *field.sum = new_sum(field.of, terms(field.of).untouched());
  do_and_undo_term(visit, adjoints);
  for (Field& field : fields) {
    field.left = field.all.get();
    field.all.set(Store(std::exchange(*field.sum, field.outer)).get());
  }
  copies.copy(merge);
  if (with_value) copy_nodes(merge + 1, ends_[merge]);
  for (const Field& field : fields)
    field.all.set(terms(field.of).plus(field.left, field.all.get()));
  copies.copy(ends_[merge]);
  copies.copy(end);
  std::map<NodeId, NodeId> totals;
  for (const Field& field : fields) totals[field.of] = field.all.get();
  return totals;
}

inline void Reverse::undo_terms(Visit& visit) {
  std::vector<NodeId> adjoints;
  adjoints.reserve(visit.sums.size());
  for (const NodeId id : visit.sums) adjoints.push_back(Store(sums_[id]).get());
  const bool has_fields = taken_by(visit.region).size() > visit.sums.size();
  if (has_fields && !reads_other_stores(visit)) {
    for (const auto& [id, total] : sum_over_terms(visit, adjoints, false)) pass_on(id, total);
    return;
  }
  // A term cannot add to the adjoints of an array from outside, but a step can.
  count_terms(visit);
  Recorder& recorder = Recorder::current();
  const Recorder::Block block = recorder.begin(Code::begin_loop, visit.steps, 1);
  const NodeId number = recorder.add({.code = Code::read, .type = Type::u64, .a = block.node});
  in_step(visit.region, visit, number, [&] { do_and_undo_term(visit, adjoints); });
  recorder.end(block);
}

inline void Reverse::count_terms(Visit& visit) {
  visit.steps = copies.of(section_[visit.region].a);
  const Value<Whole> count = value_at<Whole>(visit.steps);
  if (is_uniform(count)) return;
  const Store most = Store::make(Type::u64, false, 0, node_of(Value<Whole>(0)));
  while_any([&] { return value_at<Whole>(most.get()) < count; },
            [&] { most.set(node_of(value_at<Whole>(most.get()) + Whole{1})); });
  visit.own_steps = std::exchange(visit.steps, most.get());
}

CLFOLD_END
