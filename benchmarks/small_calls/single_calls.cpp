// One caller's sums, axpy and conjugate gradients beside OpenMP, and the host beside the device.
#include <span>
#include <string>

#include "../support/european.hpp"
#include "../support/outcome.hpp"
#include "../support/timing.hpp"
#include "../support/vector_peers.hpp"
#include "sections.hpp"
#include "solver.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr auto square = [](auto x) { return x * x; };

/// The times are divided by `steps`.
bool compare(const SmallCallSettings& settings, const std::string& work, double tolerance,
             const KeptCall& ours, const KeptCall& peer, int steps = 1) {
  const Medians times = time_beside_openmp(ours.run, peer.run, settings.seconds);
  return print_comparison(work, times.ours / steps,
                          "OpenMP on " + std::to_string(times.peer_threads), times.peer / steps,
                          digests_agree(ours.digest(), peer.digest(), tolerance));
}

bool time_thousand(const SmallCallSettings& settings, const std::string& work, Place place) {
  const Aligned<float> values = seeded_values<float>(settings.seed, 1000);
  const Buffer<float> buffer{settings.device, values};
  const Sum<float> sum{settings.device, {.place = place}};
  return compare(
      settings, work, rounding_tolerance<float>, [&] { return sum(buffer, square); },
      [&] { return peer::sum_of_squares(values); });
}

template <class T>
bool time_size(const SmallCallSettings& settings, std::size_t size) {
  if (size > settings.most_size) return true;
  const Aligned<T> host_x = seeded_values<T>(seeded_bits(settings.seed, 0), size);
  const Aligned<T> host_y = seeded_values<T>(seeded_bits(settings.seed, 1), size);
  Aligned<T> host_out(size);
  const Buffer<T> x{settings.device, host_x};
  const Buffer<T> y{settings.device, host_y};
  const Buffer<T> out(settings.device, size);
  const Options built{.place = Place::device};
  const Sum<T> sum{settings.device, built};
  const Dot<T> dot{settings.device, built};
  const Transform<T> write{settings.device, built};
  const T factor = 1.5;
  const auto row = [&](const char* call, const KeptCall& ours, const KeptCall& peer) {
    const std::string work =
        call + std::to_string(size) + (sizeof(T) == 4 ? " floats" : " doubles");
    return compare(settings, work, rounding_tolerance<T>, ours, peer);
  };
  const auto our_axpy = [&] {
    write(zip(x, y), [=](auto a, auto b) { return factor * a + b; }, out);
    return Buffer<T>{out};
  };
  const auto peer_axpy = [&] {
    peer::axpy(factor, host_x, host_y, host_out);
    return std::span(host_out);
  };
  bool is_right = row(
      "sum of squares, ", [&] { return sum(x, square); },
      [&] { return peer::sum_of_squares(host_x); });
  is_right &= row("dot, ", [&] { return dot(x, y); }, [&] { return peer::dot(host_x, host_y); });
  is_right &= row("axpy, ", our_axpy, peer_axpy);
  return is_right;
}

}  // namespace

bool time_vectors(const SmallCallSettings& settings) {
  bool is_right = time_thousand(settings, "map and sum, 1000 floats", Place::device);
  is_right &= time_thousand(settings, "the same with default settings", Place::automatic);
  // The least size is the hardest, so it is always there.
  is_right &= time_size<float>(settings, 100'000);
  is_right &= time_size<double>(settings, 100'000);
  for (const unsigned decade : {5U, 6U}) {
    is_right &= time_size<float>(settings, seeded_size<float>(settings.seed, decade));
    is_right &= time_size<double>(settings, seeded_size<double>(settings.seed, decade));
  }
  return is_right;
}

bool time_solver(const SmallCallSettings& settings) {
  constexpr double tolerance = 1e-8;  // The steps amplify the sides' different rounding.
  bool is_right = true;
  for (const std::size_t unknowns : {100'000U, 1'000'000U}) {
    if (unknowns > settings.most_size) continue;
    PoissonSolver solver(settings.device, unknowns);
    PoissonGrid grid(unknowns);
    is_right &= compare(
        settings, "a step of conjugate gradients, " + std::to_string(unknowns) + " unknowns",
        tolerance, [&] { return solver.solve(); }, [&] { return peer::solve(grid); },
        PoissonGrid::steps);
  }
  return is_right;
}

bool time_host(const SmallCallSettings& settings) {
  const std::size_t paths = std::min<std::size_t>(10'000'000, settings.most_size);
  const auto call_at = [&](Place place) {
    return KeptCall([paths, sum = Sum<float>{settings.device, {.place = place}}] {
      return sum(samples(paths, Philox{1}), european_payoff);
    });
  };
  const KeptCall host = call_at(Place::host);
  const KeptCall device = call_at(Place::device);
  host.run();
  device.run();
  const Medians times = take_turns(host.run, device.run, settings.seconds);
  return print_comparison("the host alone, a European call of " + std::to_string(paths), times.ours,
                          "Place::device", times.peer, host.digest() == device.digest());
}

}  // namespace speed
