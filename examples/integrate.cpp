// Integrates an OpenCL C expression in x: integrate "exp(-x*x)" 0 inf
#include <charconv>
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "support/example.hpp"

namespace {

struct Settings {
  std::string expression;
  std::string low;
  std::string high;
  std::string type = "double";
  std::string device;
  double tolerance = 0;
  bool has_tolerance = false;
  clfold::Evaluations evaluations{.most = 100'000};
};

double parse_limit(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('+')) text.remove_prefix(1);
  double limit = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw clfold::InvalidArgument("the limit \"" + std::string(text) + "\" is not a number or inf");
  }
  return limit;
}

template <class T>
int integrate(const Settings& settings) {
  const double low = parse_limit(settings.low);
  const double high = parse_limit(settings.high);
  const clfold::Integrate<T> integrator{settings.device.empty() ? clfold::device()
                                                                : clfold::device(settings.device)};
  const clfold::Tolerance tolerance =
      settings.has_tolerance ? clfold::Tolerance{settings.tolerance, settings.tolerance}
                             : clfold::Integrate<T>::default_tolerance;
  if (settings.evaluations.most == 0) throw clfold::InvalidArgument("--max-evaluations is 0");
  const clfold::Integral<T> result =
      integrator(clfold::opencl(settings.expression), low, high, tolerance, settings.evaluations);

  std::printf("value        %.*g\n", std::numeric_limits<T>::max_digits10, double{result.value});
  std::printf("error        %.2g\n", double{result.error});
  std::printf("evaluations  %llu\n", static_cast<unsigned long long>(result.evaluations));
  std::printf("converged    %s%s\n", result.converged ? "yes" : "no: ", result.reason());
  return result.converged ? 0 : example::failure_status;
}

}  // namespace

int main(int argc, char** argv) {
  // A leading space keeps "-inf" and "-log(x)" from being read as flags.
  std::vector<std::string> words(argv, argv + argc);
  std::vector<char*> arguments;
  for (std::string& word : words) {
    if (word.starts_with('-') && !word.starts_with("--") && word != "-h") word.insert(0, 1, ' ');
    arguments.push_back(word.data());
  }

  CLI::App app{"Integrates an OpenCL C expression in x. Exits with 1 unless it converges."};
  Settings settings;
  app.add_option("expression", settings.expression, "Such as \"exp(-x*x)\"")->required();
  app.add_option("from", settings.low, "A number, inf or -inf")->required();
  app.add_option("to", settings.high, "A number, inf or -inf")->required();
  app.add_option("--type", settings.type, "The type that it is computed in")
      ->check(CLI::IsMember({"float", "double"}))
      ->capture_default_str();
  const CLI::Option* tolerance = app.add_option(
      "--tolerance", settings.tolerance, "Absolute or relative; 1e-10 in double, 1e-4 in float");
  example::add_count(app, "--max-evaluations", settings.evaluations.most, "Give up after so many");
  example::add_count(app, "--min-evaluations", settings.evaluations.least, "Take at least so many");
  app.add_option("--device", settings.device, "cpu, gpu, an index or part of a name");
  return example::run(app, argc, arguments.data(), [&] {
    settings.has_tolerance = tolerance->count() != 0;
    return settings.type == "float" ? integrate<float>(settings) : integrate<double>(settings);
  });
}
