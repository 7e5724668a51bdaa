// One caller's sums, axpy and conjugate gradients beside OpenMP, and the host beside the device.
#include <span>
#include <string>

#include "../support/european.hpp"
#include "../support/outcome.hpp"
#include "../support/record.hpp"
#include "../support/vector_peers.hpp"
#include "sections.hpp"
#include "solver.hpp"

namespace speed {
namespace {

using namespace clfold;

constexpr auto square = [](auto x) { return x * x; };

void beside_openmp(const Label& label, double tolerance, const KeptCall& ours,
                   const KeptCall& peer) {
  compare(label, ours.run, peer.run, Threads::best,
          [&] { return digests_agree(ours.digest(), peer.digest(), tolerance); });
}

void time_thousand(std::uint64_t seed, const std::string& work, Place place) {
  const Buffer<float> buffer{seeded_values<float>(seed, 1000)};
  const Sum<float> sum{{.place = place}};
  compare(
      {.work = work, .must = 5e-6, .goal = 2e-6}, [&] { sum(buffer, square); }, {}, Threads::own);
}

template <class T>
void time_size(std::uint64_t seed, std::size_t size) {
  const Aligned<T> host_x = seeded_values<T>(seeded_bits(seed, 0), size);
  const Aligned<T> host_y = seeded_values<T>(seeded_bits(seed, 1), size);
  Aligned<T> host_out(size);
  const Buffer<T> x{host_x};
  const Buffer<T> y{host_y};
  const Buffer<T> out(device(), size);
  const Options built{.place = Place::device};
  const Sum<T> sum{built};
  const Dot<T> dot{built};
  const Transform<T> write{built};
  const T factor = 1.5;
  const auto row = [&](const std::string& call, const KeptCall& ours, const KeptCall& peer) {
    beside_openmp(
        {call + (size < 1'000'000 ? ", 10^5 to 10^6 elements" : ", 10^6 to 10^7 elements"),
         counted_in<T>(size), "OpenMP", 0.7, 1.2},
        rounding_tolerance<T>, ours, peer);
  };
  const auto our_axpy = [&] {
    write(zip(x, y), [=](auto a, auto b) { return factor * a + b; }, out);
    return Buffer<T>{out};
  };
  const auto peer_axpy = [&] {
    peer::axpy(factor, host_x, host_y, host_out);
    return std::span(host_out);
  };
  row(
      "sum of squares", [&] { return sum(x, square); },
      [&] { return peer::sum_of_squares(host_x); });
  row("dot", [&] { return dot(x, y); }, [&] { return peer::dot(host_x, host_y); });
  row("axpy", our_axpy, peer_axpy);
}

}  // namespace

void time_vectors(std::uint64_t seed) {
  // With default settings first, while there is no program.
  time_thousand(seed, "map and sum of 1,000 floats, default settings", Place::automatic);
  time_thousand(seed, "map and sum of 1,000 floats, program built", Place::device);
  // The least size is the hardest, so it is always there.
  time_size<float>(seed, 100'000);
  time_size<double>(seed, 100'000);
  for (const unsigned decade : {5U, 6U}) {
    time_size<float>(seed, seeded_size<float>(seed, decade));
    time_size<double>(seed, seeded_size<double>(seed, decade));
  }
}

void time_solver() {
  constexpr double tolerance = 1e-8;  // The steps amplify the sides' different rounding.
  for (const std::size_t unknowns : {100'000U, 1'000'000U}) {
    PoissonSolver solver(device(), unknowns);
    PoissonGrid grid(unknowns);
    beside_openmp(
        {std::to_string(PoissonGrid::steps) + " steps of conjugate gradients, " +
             counted(unknowns) + " unknowns",
         "", "OpenMP", 0.8, 1.3},
        tolerance, [&] { return solver.solve(); }, [&] { return peer::solve(grid); });
  }
}

void time_host() {
  const auto call_at = [](Place place) {
    return KeptCall([sum = Sum<float>{{.place = place}}] {
      return sum(samples(10'000'000, Philox{1}), european_payoff);
    });
  };
  const KeptCall host = call_at(Place::host);
  const KeptCall built = call_at(Place::device);
  compare({"a European call in the interpreter, 10^7 paths", "", "its kernel", 0.15, 0.33},
          host.run, built.run, Threads::own, [&] { return host.digest() == built.digest(); });
}

}  // namespace speed
