// `Transform::rows` and `columns` beside a plain `Transform` of the same bytes, and a grid of
// indices beside a division.
#include <clfold/clfold.hpp>
#include <string>
#include <vector>

#include "../support/record.hpp"

using namespace clfold;

namespace {

template <class T>
void write(std::size_t bytes, std::size_t columns, const std::string& kind) {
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
  const auto row = [&](const std::string& work, double must, const speed::Timed& ours) {
    speed::compare({"Transform::" + work + kind,
                    speed::counted(count) + " by " + speed::counted_in<T>(columns),
                    "a plain Transform", must, 1.5 * must},
                   ours, plain, speed::Threads::own);
  };
  row("rows", 0.6, [&] { transform.rows(indices(count), columns, path, out); });
  row("columns", 0.6, [&] { transform.columns(indices(count), columns, path, out); });
  if (columns <= 6) return;
  row("rows of uneven length", 0.6, [&] { transform.rows(indices(count), columns, stopped, out); });
  row("columns of uneven length", 0.6,
      [&] { transform.columns(indices(count), columns, stopped, out); });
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
  speed::compare({"an outer product on indices(rows, columns)",
                  speed::counted(static_cast<std::size_t>(rows)) + " by " +
                      speed::counted(static_cast<std::size_t>(columns)),
                  "a division"},
                 grid, divided, speed::Threads::own);
}

void time_writes(const speed::Arguments& /*arguments*/) {
  const std::size_t large = device().is_gpu() ? 2'000'000'000 : 200'000'000;
  for (const std::size_t columns : {5U, 41U, 100U, 253U, 1024U}) write<float>(large, columns, "");
  for (const std::size_t columns : {12U, 365U}) write<double>(large, columns, "");
  write<float>(400'000, 50, ", small");
  outer_product(3'001, 7'003);
  outer_product(1'000'003, 20);
}

}  // namespace

int main(int argc, char** argv) {
  return speed::run_benchmark(argc, argv, "Shapes", time_writes, {{"--seconds", "0.05"}});
}
