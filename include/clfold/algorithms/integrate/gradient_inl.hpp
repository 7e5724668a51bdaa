// Defines the gradients of integrals. Each derivative is an integral with an error of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "clfold/algorithms/gradient/jump_refusal.hpp"
#include "clfold/algorithms/integrate/adaptive.hpp"
#include "clfold/algorithms/integrate/gradient.hpp"
#include "clfold/algorithms/integrate/slopes.hpp"

namespace clfold::detail {

/// Gathers the results of one call, member by member and output by output.
template <class T, class... Arguments>
class IntegralJacobian {
  using Plain = Integrand<T, Arguments...>;
  using Results = typename IntegralGradients<T>::Results;

 public:
  /// Traces an integrand at a random point, for one of `count` members from `first` on.
  using Sample = FunctionRef<Value<T>(const Plain& g, const Position& position, std::size_t first,
                                      std::size_t count)>;

  IntegralJacobian(const ParametricIntegrand<T, Plain>& f, const std::vector<Integral<T>>& values,
                   bool goes_singly, const FunctionRef<void(const Plain&)>& try_out)
      : slopes(f.f, f.opening, f.parameters, goes_singly, try_out), f_(f) {
    const std::size_t parameters = f.parameters.size();
    require_memory(values.size(),
                   sizeof(Differentiated<Integral<T>>) + parameters * sizeof(Integral<T>),
                   "gradients");
    results_.reserve(values.size());
    for (const Integral<T>& value : values)
      results_.push_back({value, std::vector<Integral<T>>(parameters)});
  }

  /// Takes a member's integrals of the current group's slopes. Returns whether all have converged.
  bool take(std::size_t member, const Integral<T>* found) {
    bool has_converged = true;
    for (const auto& place : slopes.places()) {
      const Integral<T>& one = *found++;
      if (!slopes.wants(place)) continue;
      results_[member * f_.f.outputs + place.output].gradient[slopes.parameter_of(place)] = one;
      has_converged = has_converged && one.converged;
    }
    return has_converged;
  }

  /// Throws if a parameter moves a jump.
  Results finish(Call& call, const Sample& sample) {
    constexpr std::size_t most_searches = 16;  // For each output. More members share them.
    const std::size_t outputs = f_.f.outputs;
    const std::size_t members = results_.size() / outputs;
    const std::size_t run = divide_up(members, most_searches);
    for (std::size_t output = 0; output < outputs; ++output) {
      const Jumps& jumps = slopes.jumps[output];
      for (std::size_t first = 0; may_add(jumps) && first < members; first += run) {
        const std::size_t count = std::min(run, members - first);
        const auto one = [&](const Position& position, const Arguments&... at) {
          return std::vector{output_at(f_.f.trace(position, at...), output)};
        };
        const auto marked = [&](const Position& position, NodeId opening) {
          f_.opening = opening;
          return sample({1, one}, position, first, count);
        };
        refuse_jump_terms<T>(call, marked, f_.parameters, jumps, mean_of(output, first, count),
                             count);
      }
      for (std::size_t i = output; i < results_.size(); i += outputs)
        name_jumps(results_[i], jumps, false);
    }
    return std::move(results_);
  }

  IntegrandSlopes<T, Arguments...> slopes;

 private:
  /// Over those of these members whose value is finite.
  [[nodiscard]] Differentiated<Integral<T>> mean_of(std::size_t output, std::size_t first,
                                                    std::size_t count) const {
    Differentiated<Integral<T>> mean{{}, std::vector<Integral<T>>(f_.parameters.size())};
    const auto add = [&](Integral<T>& sum, const Integral<T>& one) {
      sum.value += one.value / static_cast<T>(count);
      sum.error += one.error / static_cast<T>(count);
      sum.evaluations += one.evaluations;
    };
    for (std::size_t member = first; member < first + count; ++member) {
      const Differentiated<Integral<T>>& own = results_[member * f_.f.outputs + output];
      if (!std::isfinite(own.value.value)) continue;
      add(mean.value, own.value);
      for (std::size_t k = 0; k < own.gradient.size(); ++k) add(mean.gradient[k], own.gradient[k]);
    }
    return mean;
  }

  const ParametricIntegrand<T, Plain>& f_;
  Results results_;
};

/// The same in one dimension.
template <class T>
class LineJacobian : public IntegralJacobian<T, Value<T>, NodeId> {
 public:
  /// With no `members`, it is one integral.
  LineJacobian(Call& call, const ParametricLine<T>& f, const std::vector<Integral<T>>& values,
               const Breaks& breaks, const Array* members)
      : LineJacobian::IntegralJacobian(
            f, values, members == nullptr && f.f.outputs == 1,
            [&](const LineIntegrand<T>& g) {
              // A jump that only depends on the member adds nothing to its integral.
              const Position position = Position::traced();
              const NodeId member = Recorder::current().add(
                  {.code = Code::literal, .type = members != nullptr ? members->type : type_of<T>});
              g.trace(position, input<T>(), member);
            }),
        call_(call),
        f_(f),
        breaks_(breaks),
        members_(members) {}

  /// A node of a curve matters only near its place, which the first points must not miss.
  [[nodiscard]] Evaluations for_slopes(Evaluations bounds) const {
    constexpr std::uint64_t points_per_parameter = 64;
    std::uint64_t least =
        f_.parameters.is_indexed() ? points_per_parameter * f_.parameters.size() : 0;
    if (bounds.most != 0) least = std::min(least, bounds.most);
    bounds.least = std::max(bounds.least, least);
    return bounds;
  }

  /// Integrates the slopes of the members `which`, whose values are `given`. A steep step of the
  /// integrand is a narrow peak of its derivative, so each starts from the value's `meshes`.
  void subdivide(std::span<const std::size_t> which, const Array& given, Meshes<T>& meshes,
                 const Tolerance& tolerance, const Evaluations& evaluations) {
    for (const auto& place : this->slopes.places()) meshes.followed.push_back(place.output);
    this->slopes.for_each_group([&] {
      const LineIntegrand<T> g = this->slopes.alone();
      const std::vector<Integral<T>> found =
          Piecewise<T>(call_, g, breaks_, given, tolerance, for_slopes(evaluations))
              .integrate(&meshes);
      for (std::size_t i = 0; i < which.size(); ++i) this->take(which[i], &found[i * g.outputs]);
    });
  }

  /// Lets each lane integrate a member's slopes, on panels that suit its values too. Returns the
  /// members that this does not settle.
  std::vector<std::size_t> bisect(const Tolerance& tolerance, const Evaluations& evaluations) {
    std::vector<bool> is_open(members_->size);
    this->slopes.for_each_group([&] {
      const LineIntegrand<T> g = this->slopes.with_values();
      const auto take = [&](std::size_t member, std::span<const Integral<T>> found) {
        const auto has_converged = [](const Integral<T>& one) { return one.converged; };
        const auto values = found.first(f_.f.outputs);
        if (!this->take(member, found.data() + values.size()) ||
            !std::all_of(values.begin(), values.end(), has_converged))
          is_open[member] = true;
      };
      Piecewise<T> pieces(call_, g, breaks_, *members_, tolerance, for_slopes(evaluations));
      if (!pieces.try_in_lanes(take)) is_open.assign(is_open.size(), true);
    });
    std::vector<std::size_t> open;
    for (std::size_t member = 0; member < is_open.size(); ++member) {
      if (is_open[member]) open.push_back(member);
    }
    return open;
  }

  auto finish() {
    const auto sample = [&](const LineIntegrand<T>& g, const Position& position, std::size_t first,
                            std::size_t count) {
      const NodeId member = members_ != nullptr ? member_at(position, first, count) : no_node;
      const auto in_box = [&](const Position& at, const BoxPoint<T>& point) {
        return g.trace(at, point[0], member);
      };
      return at_random_point<T>({1, in_box}, Box{{breaks_.points.front()}, {breaks_.points.back()}},
                                position);
    };
    return LineJacobian::IntegralJacobian::finish(call_, sample);
  }

 private:
  /// Any few positions are spread over all of these members.
  [[nodiscard]] NodeId member_at(const Position& position, std::size_t first,
                                 std::size_t count) const {
    constexpr std::uint32_t golden_ratio = 0x9E3779B9;
    const Word fraction = low_word(position.index()) * constant(golden_ratio);
    const Word place = high_word(WideWord(fraction) * std::uint64_t{count});
    const std::size_t size = size_of(members_->type);
    std::vector<std::uint64_t> bits(count);
    for (std::size_t i = 0; i < count; ++i)
      std::memcpy(&bits[i], static_cast<const char*>(members_->host) + (first + i) * size, size);
    Recorder& recorder = Recorder::current();
    const WithoutChecks is_inside;
    const NodeId whole = recorder.node_of(Access::typed(Table(bits)[place]).value,
                                          integer_type(size_of(members_->type), false));
    return recorder.add({.code = Code::reinterpret, .type = members_->type, .a = whole});
  }

  Call& call_;
  const ParametricLine<T>& f_;
  const Breaks& breaks_;
  const Array* members_;
};

template <class T>
auto IntegralGradients<T>::adaptive(Call& call, const ParametricLine<T>& f, const Breaks& breaks,
                                    const Tolerance& tolerance, const Evaluations& evaluations)
    -> Results {
  const Array member = lone_member<T>();
  Meshes<T> meshes;
  const std::vector<Integral<T>> values =
      Piecewise<T>(call, f.f, breaks, member, tolerance, evaluations).integrate(&meshes);
  LineJacobian<T> jacobian(call, f, values, breaks, nullptr);
  jacobian.subdivide(std::array{std::size_t{0}}, member, meshes, tolerance, evaluations);
  return jacobian.finish();
}

template <class T>
auto IntegralGradients<T>::of_family(Call& call, const ParametricLine<T>& f, const Breaks& breaks,
                                     const Array& members, const Tolerance& tolerance,
                                     const Evaluations& evaluations) -> Results {
  constexpr std::size_t most_meshes = 1024;  // Members at a time, which bounds the memory.
  LineJacobian<T> jacobian(call, f,
                           integrate_family<T>(call, f.f, breaks, members, tolerance, evaluations),
                           breaks, &members);
  const std::vector<std::size_t> open = jacobian.bisect(tolerance, evaluations);
  const std::size_t size = size_of(members.type);
  for (std::size_t first = 0; first < open.size(); first += most_meshes) {
    const auto which = std::span(open).subspan(first, std::min(most_meshes, open.size() - first));
    std::string bytes;
    for (const std::size_t member : which)
      bytes.append(static_cast<const char*>(members.host) + member * size, size);
    const Array given{.type = members.type, .size = which.size(), .host = bytes.data()};
    Meshes<T> meshes;
    Piecewise<T>(call, f.f, breaks, given, tolerance, evaluations).integrate(&meshes);
    jacobian.subdivide(which, given, meshes, tolerance, evaluations);
  }
  return jacobian.finish();
}

template <class T>
auto IntegralGradients<T>::by_rule(Call& call, const ParametricLine<T>& f, const Breaks& limits,
                                   const Method<LineIntegrand<T>>& integrate) -> Results {
  LineJacobian<T> jacobian(call, f, integrate(f.f), limits, nullptr);
  jacobian.slopes.for_each_group(
      [&] { jacobian.take(0, integrate(jacobian.slopes.alone()).data()); });
  return jacobian.finish();
}

template <class T>
auto IntegralGradients<T>::over_box(Call& call, const ParametricBox<T>& f, const Box& box,
                                    const Method<BoxIntegrand<T>>& integrate, bool adapts)
    -> Results {
  const auto try_out = [&](const BoxIntegrand<T>& g) {
    const CoordinateInput<T> anywhere;
    g.trace(Position::traced(), BoxPoint<T>(box.low.size(), anywhere));
  };
  IntegralJacobian<T, BoxPoint<T>> jacobian(f, integrate(f.f), adapts || f.f.outputs == 1, try_out);
  jacobian.slopes.for_each_group(
      [&] { jacobian.take(0, integrate(jacobian.slopes.alone()).data()); });
  return jacobian.finish(
      call, [&](const BoxIntegrand<T>& g, const Position& position, std::size_t /*first*/,
                std::size_t /*count*/) { return at_random_point<T>(g, box, position); });
}

#ifdef CLFOLD_COMPILING
template struct IntegralGradients<float>;
template struct IntegralGradients<double>;
#endif

}  // namespace clfold::detail
