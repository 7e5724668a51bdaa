// Defines how reverse mode undoes what needs no tape: loops that only accumulate, and `over`s with
// the merges of merges.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "clfold/derive/reverse.hpp"

CLFOLD_BEGIN_WARM

inline bool Reverse::reads_other_stores(const Visit& visit) const {
  const std::vector<NodeId> taken = taken_by(visit.region);
  return std::any_of(taken.begin(), taken.end(), [&](NodeId id) {
    return is_store(section_[id].code) && std::count(visit.sums.begin(), visit.sums.end(), id) == 0;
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

/// Whether an adjoint is 1 or -1, as where a sum is only added or subtracted.
inline bool is_unit_adjoint(const Graph& graph, NodeId id) {
  const auto is_literal = [&](NodeId at, double size) {
    const Node& node = graph[at];
    return node.code == Code::literal &&
           size == std::fabs(node.type == Type::f32 ? from_bits<float>(node.data)
                                                    : from_bits<double>(node.data));
  };
  // What a variable holds, if no region can have changed it.
  const auto held = [&](NodeId at) {
    const Node& read = graph[at];
    if (read.code != Code::read || graph[read.a].code != Code::variable ||
        graph[read.a].scope != read.scope)
      return at;
    for (NodeId earlier = at - 1; earlier > read.a; --earlier) {
      if (graph[earlier].code == Code::assign && graph[earlier].a == read.a)
        return graph[earlier].scope == read.scope ? graph[earlier].b : at;
    }
    return graph[read.a].a;
  };
  while (!is_literal(id, 1)) {
    const Node& node = graph[id];
    if (node.code == Code::add && is_literal(held(node.a), 0)) {
      id = node.b;
    } else if (node.code == Code::result &&
               std::string_view(graph[node.a].function->name) == "adjoint_product" &&
               is_literal(graph.operand(graph[node.a], 4), 1)) {
      id = graph.operand(graph[node.a], 3);
    } else {
      const NodeId value = held(id);
      if (value == id) return false;
      id = value;
    }
  }
  return true;
}

inline void Reverse::pass_on_slopes(const Visit& visit) {
  const NodeId adjoint = Store(sums_[visit.sums[0]]).get();
  // Only an adjoint of 0 asks for the sum, which a caller who wants just the slopes is then spared.
  const bool needs_sum = !is_unit_adjoint(Recorder::current().graph(), adjoint);
  for (const auto& [id, slope] : visit.slopes) {
    const Terms own = terms(id);
    NodeId share = own.converted(adjoint);
    if (!section_.is_own_seed(id)) share = own.where_touched(slope, share);
    PartialDerivative by{PartialDerivative::Kind::steep_factor, slope};
    by.needs_value = needs_sum;
    pass_on(id, own.backward(by, share, own.converted(visit.total)));
  }
}

// The numbers of ties are further fields of the state.
inline void Reverse::do_with_extrema(Visit& visit, const Merges& merges) {
  struct Ties {
    Node assignment;
    Store count;
    NodeId left = no_node;
  };
  std::vector<Ties> all;
  for (const Merge& merge : merges) {
    const Node node = section_[merge.assignment];
    if (merge.kind == Merge::Kind::extremum)
      all.push_back({node, Store(new_sum(node.a, terms(node.a).number(0)))});
  }
  const NodeId end = ends_[visit.region];
  const NodeId merging = merge_of(section_, end);
  copy_nodes(visit.region, merging);
  for (Ties& ties : all) {
    ties.left = ties.count.get();
    ties.count.set(terms(ties.assignment.a).number(1));
  }
  copy_nodes(merging, ends_[merging]);
  for (const Ties& ties : all) {
    const NodeId both = ties.assignment.b;
    const Terms own = terms(both);
    const auto count_of = [&](NodeId side) {
      const NodeId count = section_[side].scope == merging ? ties.count.get() : ties.left;
      return own.where_extremum(copies.of(side), copies.of(both), count);
    };
    const NodeId first = count_of(section_.inputs(both)[0]);
    ties.count.set(own.plus(first, count_of(section_.inputs(both)[1])));
  }
  copy_nodes(ends_[merging], end + 1);
  for (const Merge& merge : merges) {
    const NodeId variable = section_[merge.assignment].a;
    if (merge.is_extremum())
      visit.extrema[variable] = {.value = Store(copies.of(variable)).get(), .rest = merge.rest};
  }
  for (const Ties& ties : all) visit.extrema[ties.assignment.a].ties = ties.count.get();
}

inline NodeId Reverse::adjoint_in_term(const Visit& visit, const std::vector<NodeId>& adjoints,
                                       std::size_t i) const {
  const NodeId variable = visit.sums[i];
  const auto found = visit.extrema.find(variable);
  if (found == visit.extrema.end()) return adjoints[i];
  const auto [extremum, ties, rest] = found->second;
  NodeId start = visit.region;
  while (section_[start].code != Code::assign || section_[start].a != variable) ++start;
  const NodeId term = copies.of(section_[start].b);
  const Terms own = terms(variable);
  if (rest == no_node)
    return own.where_extremum(term, extremum, own.apply(Code::divide, adjoints[i], ties));
  // The greatest term only scales the rest. Its slopes as such and in the result cancel.
  const auto place = static_cast<std::size_t>(
      std::find(visit.sums.begin(), visit.sums.end(), rest) - visit.sums.begin());
  return own.backward({PartialDerivative::Kind::factor, own.relative_exp(term, extremum)},
                      adjoints[place], no_node);
}

inline void Reverse::do_and_undo_term(const Visit& visit, const std::vector<NodeId>& adjoints) {
  const NodeId merge = merge_of(section_, ends_[visit.region]);
  std::vector<Visit> inner = do_block(visit.region + 1, merge);
  std::vector<NodeId> outer;
  outer.reserve(adjoints.size());
  for (std::size_t i = 0; i < adjoints.size(); ++i) {
    const NodeId own = new_sum(visit.sums[i], adjoint_in_term(visit, adjoints, i));
    outer.push_back(std::exchange(sums_[visit.sums[i]], own));
  }
  undo_block(visit.region + 1, merge, inner);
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
    const auto has_it = [&](const Field& field) { return field.sum == sum; };
    if (is_store(section_[id].code) || std::any_of(fields.begin(), fields.end(), has_it)) continue;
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
