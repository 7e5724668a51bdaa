// Summarises a file of floats that need not fit the memory.
#include <clfold/clfold.hpp>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/example.hpp"

int main(int argc, char** argv) {
  CLI::App app{"Gives the moments, exact sum and greatest of the raw floats in a file."};
  std::string path;
  std::uint64_t chunk_size = 1U << 20U;
  app.add_option("file", path, "Floats in this machine's byte order")->required();
  example::add_count(app, "--chunk", chunk_size, "Floats to read at a time; it changes no result");
  return example::run(app, argc, argv, [&] {
    using namespace clfold;
    auto moments = Moments<double>{}.accumulator();
    auto sum = ExactSum<double>{}.accumulator();
    auto greatest = ArgMax<float>{}.accumulator();

    std::ifstream file(path, std::ios::binary);
    std::vector<float> memory(chunk_size);
    while (file) {
      file.read(reinterpret_cast<char*>(memory.data()),
                static_cast<std::streamsize>(memory.size() * sizeof(float)));
      const auto bytes = static_cast<std::size_t>(file.gcount());
      if (bytes % sizeof(float) != 0) throw std::runtime_error(path + " ends inside a float");
      const std::span chunk(memory.data(), bytes / sizeof(float));
      moments.add(chunk);
      sum.add(chunk);
      greatest.add(chunk);
    }
    if (!file.eof()) throw std::runtime_error("cannot read " + path);

    const auto [count, mean, variance] = moments.result();
    const auto [value, index] = greatest.result();
    std::printf("count     %s\nmean      %.17g\nvariance  %.17g\nsum       %.17g\n",
                std::to_string(count).c_str(), mean, variance, sum.result());
    std::printf("greatest  %.9g\nindex     %s\n", value, std::to_string(index).c_str());
    return 0;
  });
}
