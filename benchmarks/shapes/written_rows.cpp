// `Transform::rows` and `columns` beside a plain `Transform` of the same bytes, and a grid of
// indices beside a division.
#include <clfold/clfold.hpp>
#include <cstdio>
#include <vector>

#include "../support/timing.hpp"

using namespace clfold;

namespace {

/// The peer's time over ours.
double ratio(const speed::Timed& ours, const speed::Timed& peer) {
  ours();
  peer();
  const speed::Medians times = speed::take_turns(ours, peer, 0.03);
  return times.peer / times.ours;
}

template <class T>
void write(std::size_t bytes, std::size_t columns) {
  const std::size_t count = bytes / sizeof(T) / columns;
  const Buffer<T> out(device(), count * columns);
  const Transform<T> transform;
  const auto plain = [&] {
    transform(indices(out.size()), [](auto i) { return cast<T>(cast<int>(i)); }, out);
  };
  const auto path = [](auto i, auto& row) {
    loop(row.size(), cast<T>(i), [&](auto k, auto x) {
      row.set(k, x);
      return x + 1;
    });
  };
  const auto stopped = [](auto i, auto& row) {
    loop(i % 7 + (std::ssize(row) - 6), [&](auto k) { row.set(k, cast<T>(i)); });
  };
  std::printf("%-6s %10zu x %-5zu %6.2f %8.2f", sizeof(T) == 4 ? "float" : "double", count, columns,
              ratio([&] { transform.rows(indices(count), columns, path, out); }, plain),
              ratio([&] { transform.columns(indices(count), columns, path, out); }, plain));
  if (columns > 6) {
    std::printf("%8.2f %8.2f",
                ratio([&] { transform.rows(indices(count), columns, stopped, out); }, plain),
                ratio([&] { transform.columns(indices(count), columns, stopped, out); }, plain));
  }
  std::printf("\n");
  std::fflush(stdout);
}

void outer_product(int rows, int columns) {
  const Buffer<float> x(device(),
                        std::vector(static_cast<std::size_t>(std::max(rows, columns)), 1.F));
  const Sum<float> sum;
  const auto grid = [&] {
    sum(indices(rows, columns), [&](auto i, auto j) { return x[i] * x[j]; });
  };
  const auto divided = [&] {
    sum(indices(std::int64_t{rows} * columns),
        [&](auto k) { return x[k / columns] * x[k % columns]; });
  };
  std::printf("indices(%d, %d) beside a division: %.2f\n", rows, columns, ratio(grid, divided));
}

}  // namespace

int main() try {
  std::printf("%s: the peer's time over ours (must 0.6, goal 0.9)\n", device().name().c_str());
  std::printf("%27s rows  columns  the same in loops of uneven length\n", "");
  const std::size_t large = device().is_gpu() ? 2'000'000'000 : 200'000'000;
  for (const std::size_t columns : {5U, 41U, 100U, 253U, 1024U}) write<float>(large, columns);
  for (const std::size_t columns : {12U, 365U}) write<double>(large, columns);
  write<float>(400'000, 50);
  outer_product(3'001, 7'003);
  outer_product(1'000'003, 20);
} catch (const std::exception& error) {
  std::fprintf(stderr, "written_rows: %s\n", error.what());
  return 1;
}
