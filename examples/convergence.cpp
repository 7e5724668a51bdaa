// Plots error against evaluations for each method of integration.
#include <algorithm>
#include <array>
#include <clfold/clfold.hpp>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/example.hpp"

namespace {

using namespace clfold;

struct Point {
  double evaluations;
  double error;
};

struct Curve {
  const char* method;
  const char* colour;
  std::vector<Point> points{};

  void add(std::uint64_t count, double error) {
    const auto evaluations = static_cast<double>(count);
    if (points.empty() || evaluations > points.back().evaluations)
      points.push_back({evaluations, std::abs(error)});
  }
};

/// The true errors in the integral of exp(x) over [0, 1].
template <class T>
std::vector<Curve> measure(const Device& device, std::uint64_t most) {
  const Integrate<T> integrate{device};
  const auto f = [](auto x) { return exp(x); };
  const auto of_point = [&](const auto& x) { return f(x[0]); };
  const auto add = [](Curve& curve, const Integral<T>& result) {
    curve.add(result.evaluations, result.value - (std::numbers::e - 1));
  };
  std::vector<Curve> curves{{"midpoint", "#0072b2"},
                            {"trapezoid", "#56b4e9"},
                            {"Simpson", "#009e73"},
                            {"Monte Carlo", "#d55e00"},
                            {"Sobol", "#cc79a7"}};
  for (std::uint64_t count = 4; count <= most; count *= 2) {
    add(curves[0], integrate(f, 0, 1, Rule::midpoint, count / 2));
    add(curves[1], integrate(f, 0, 1, Rule::trapezoid, count / 2));
    add(curves[2], integrate(f, 0, 1, Rule::simpson, count / 2));
    if (count < 128) continue;
    // A tolerance of zero is never met, so these run to the cap or to the type's precision.
    add(curves[3], integrate(of_point, Box::unit(1), Philox{count}, Tolerance{}, count));
    add(curves[4], integrate(of_point, Box::unit(1), Sobol{count}, Tolerance{}, count));
  }
  return curves;
}

/// The same for a normal peak of width 0.03 in 7 dimensions.
std::vector<Curve> measure_peak(const Device& device, std::uint64_t most) {
  const Integrate<float> integrate{device};
  const auto height = static_cast<float>(std::pow(0.03 * std::sqrt(2 * std::numbers::pi), -7));
  const auto peak = [=](const auto& x) {
    const auto add = [&](auto i, auto sum) { return sum + (x[i] - 0.5F) * (x[i] - 0.5F); };
    return height * exp(loop(7, 0.F, add) / (-2 * 0.03F * 0.03F));
  };
  std::vector<Curve> curves{{"Sobol on a peak", "#cc79a7"}, {"VEGAS", "#e69f00"}};
  for (std::uint64_t count = 128; count <= most; count *= 2) {
    const auto even = integrate(peak, Box::unit(7), Sobol{count}, Tolerance{}, count);
    const auto adapted = integrate(peak, Box::unit(7), Vegas{count}, Tolerance{}, count);
    curves[0].add(even.evaluations, even.value - 1);
    curves[1].add(adapted.evaluations, adapted.value - 1);
  }
  return curves;
}

/// The standard errors of an Asian call on 64 dates.
std::vector<Curve> measure_paths(const Device& device, std::uint64_t most) {
  const auto call = [](const auto& normal) {
    const auto [level, sum] = loop(64, std::array{0.F, 0.F}, [&](auto date, auto state) {
      const auto next = state[0] + (0.03F / 64 + 0.2F / 8 * normal(date));
      return std::array{next, state[1] + exp(next)};
    });
    return max(sum / 64 - 1, 0);
  };
  const auto stepwise = [&](auto& rng) {
    return call([&](auto /*date*/) { return rng.normal(); });
  };
  const auto bridged = [&](auto& rng) {
    const auto steps = rng.brownian(64);
    return call([&](auto date) { return steps[date]; });
  };
  const MonteCarlo<float> estimate{device};
  std::vector<Curve> curves{
      {"random paths", "#d55e00"}, {"replicates", "#cc79a7"}, {"with a bridge", "#000000"}};
  for (std::uint64_t count = 128; count <= most; count *= 2) {
    const auto points = replicates(32, samples(count / 32, Sobol{1}));
    curves[0].add(count, estimate(samples(count, Philox{1}), stepwise).standard_error);
    curves[1].add(count, estimate(points, stepwise).standard_error);
    curves[2].add(count, estimate(points, bridged).standard_error);
  }
  return curves;
}

/// One panel with logarithmic axes, in SVG.
class Plot {
 public:
  Plot(std::ostream& out, std::uint64_t most)
      : out_(out), decades_(static_cast<int>(std::ceil(std::log10(static_cast<double>(most))))) {}

  void draw(int left, int top, const char* title, const std::vector<Curve>& curves) {
    out_ << "<g transform='translate(" << left << ' ' << top << ")'>\n";
    label(width / 2, -14, "middle", title);
    label(width / 2, height + 42, "middle", "evaluations");
    for (int decade = 0; decade <= decades_; ++decade) {
      const double x = across(std::pow(10, decade));
      out_ << "<path stroke='#ddd' d='M" << x << " 0V" << height << "'/>\n";
      label(x, height + 20, "middle", "1e" + std::to_string(decade));
    }
    for (int decade = 0; decade >= lowest_decade; decade -= 2) {
      const double y = down(std::pow(10, decade));
      out_ << "<path stroke='#ddd' d='M0 " << y << "H" << width << "'/>\n";
      label(-8, y + 4, "end", "1e" + std::to_string(decade));
    }
    double legend = height - 90;
    for (const Curve& curve : curves) {
      out_ << "<g fill='" << curve.colour << "'><polyline fill='none' stroke-width='2' stroke='"
           << curve.colour << "' points='";
      for (const Point& point : curve.points) {
        out_ << across(point.evaluations) << ',' << down(point.error) << ' ';
      }
      out_ << "'/>\n";
      label(8, legend += 16, "start", curve.method);
      out_ << "</g>\n";
    }
    out_ << "</g>\n";
  }

 private:
  static constexpr double width = 380;
  static constexpr double height = 360;
  static constexpr int lowest_decade = -16;

  [[nodiscard]] double across(double evaluations) const {
    return width * std::log10(evaluations) / decades_;
  }
  /// An error of zero lies on the axis.
  static double down(double error) {
    return height * std::clamp(std::log10(error) / lowest_decade, 0.0, 1.0);
  }

  void label(double x, double y, const char* anchor, const std::string& text) {
    out_ << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << text
         << "</text>\n";
  }

  std::ostream& out_;
  int decades_;
};

void write_plot(const Device& device, const std::string& path, std::uint64_t most) {
  if (most < 128) throw InvalidArgument("--evaluations must be at least 128");
  const std::vector in_float = measure<float>(device, most);
  const std::vector in_double =
      device.has_fp64() ? measure<double>(device, most) : std::vector<Curve>{};
  const std::vector peak = measure_peak(device, most);
  const std::vector paths = measure_paths(device, most);

  std::ofstream file(path);
  file << "<svg xmlns='http://www.w3.org/2000/svg' width='940' height='920' "
          "font-family='sans-serif' font-size='13'>\n<rect width='940' height='920' "
          "fill='white'/>\n";
  Plot plot(file, most);
  plot.draw(60, 40, "Error in the integral of exp(x) over [0, 1], in float", in_float);
  plot.draw(530, 40, device.has_fp64() ? "The same in double" : "The device has no double",
            in_double);
  plot.draw(60, 500, "Error in a 7-dimensional peak of width 0.03", peak);
  plot.draw(530, 500, "Standard error of an Asian call", paths);
  file << "</svg>\n";
  file.close();
  if (!file) throw std::runtime_error("cannot write \"" + path + "\"");

  std::printf("last error       float     double\n");
  for (std::size_t i = 0; i < in_float.size(); ++i) {
    std::printf("%-16s %.1e", in_float[i].method, in_float[i].points.back().error);
    if (!in_double.empty()) std::printf("   %.1e", in_double[i].points.back().error);
    std::printf("\n");
  }
  for (const auto* curves : {&peak, &paths}) {
    for (const Curve& curve : *curves)
      std::printf("%-16s %.1e\n", curve.method, curve.points.back().error);
  }
  std::printf("wrote %s\n", path.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Plots error against evaluations for each method of integration."};
  std::string path = "convergence.svg";
  std::string name;
  std::uint64_t most = 1U << 23U;
  app.add_option("file", path, "The SVG file to write")->capture_default_str();
  example::add_count(app, "--evaluations", most, "The most for one integral");
  app.add_option("--device", name, "cpu, gpu, an index or part of a name");
  return example::run(app, argc, argv, [&] {
    write_plot(name.empty() ? device() : device(name), path, most);
    return 0;
  });
}
