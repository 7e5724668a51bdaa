// Fits a Student-t distribution by maximum likelihood, on each device in turn. Every iterate has
// the same bits on all of them, and only the first builds a program.
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

/// The location, and the logarithms of the scale and the degrees of freedom.
using Point = std::array<double, 3>;
constexpr Point truth{3, 0.5, 1.5};

/// The negative log-likelihood has a term for each point, and one that is the same for all.
constexpr auto own_term = [](auto x, auto p) {
  const auto z = (x - p[0]) * exp(-p[1]);
  const auto k = exp(p[2]);
  return (k + 1) / 2 * log1p(z * z / k);
};
constexpr auto shared_term = [](auto /*index*/, auto p) {
  const auto k = exp(p[2]);
  return lgamma(k / 2) - lgamma((k + 1) / 2) + p[1] + p[2] / 2;
};

Differentiated<double> mean_loss(const Buffer<double>& data, const Point& at) {
  const Sum<double> sum{data.device()};
  const auto own = sum.gradient(data, at, own_term);
  auto loss = sum.gradient(indices(1), at, shared_term);
  const auto count = static_cast<double>(data.size());
  loss.value += own.value / count;
  for (std::size_t i = 0; i < 3; ++i) loss.gradient[i] += own.gradient[i] / count;
  return loss;
}

/// Gradient descent with Barzilai and Borwein's steps. Returns every iterate.
std::vector<Point> descend(const Buffer<double>& data) {
  std::vector<Point> way{{2, 0, 1}};
  auto loss = mean_loss(data, way.back());
  const std::uint64_t built = data.device().programs_built();
  for (double step = 1; way.size() < 200;) {
    Point next = way.back();
    for (std::size_t i = 0; i < 3; ++i) next.at(i) -= step * loss.gradient[i];
    const std::vector<double> before = std::exchange(loss, mean_loss(data, next)).gradient;
    way.push_back(next);
    double along = 0;
    double squares = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      along += step * before[i] * (before[i] - loss.gradient[i]);
      squares += (before[i] - loss.gradient[i]) * (before[i] - loss.gradient[i]);
    }
    if (std::hypot(loss.gradient[0], loss.gradient[1], loss.gradient[2]) < 1e-9) break;
    step = along > 0 ? along / squares : 1;
  }
  if (data.device().programs_built() != built) throw Error("an iterate built a program");
  return way;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Fits a Student-t distribution to random points, on each device."};
  std::uint64_t points = 10'000'000;
  std::string selector = "all";
  example::add_count(app, "--points", points, "Points to fit");
  app.add_option("--device", selector, "all, both, cpu, gpu or indices")->capture_default_str();
  return example::run(app, argc, argv, [&] {
    std::vector<Point> first;
    bool agree = true;
    for (const Device& on : devices(selector)) {
      const Buffer<double> data = Transform<double>{on}(samples(points, Philox{1}), [](auto& rng) {
        return truth[0] + std::exp(truth[1]) * rng.student_t(std::exp(truth[2]));
      });
      const std::vector<Point> way = descend(data);
      if (first.empty()) first = way;
      const Point& end = way.back();
      std::printf("%s\n  %zu iterates%s, to %.12f, %.12f, %.12f; drawn from %g, %g, %g\n",
                  on.name().c_str(), way.size(), way == first ? "" : " with OTHER BITS", end[0],
                  end[1], end[2], truth[0], truth[1], truth[2]);
      agree = agree && way == first;
      for (std::size_t i = 0; i < 3; ++i)
        agree = agree && std::fabs(end.at(i) - truth.at(i)) < 20 / std::sqrt(data.size());
    }
    return agree ? 0 : example::failure_status;
  });
}
