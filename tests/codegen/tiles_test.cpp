// The scan primitive, and states too wide to be written out.
#include "support/test.hpp"

#include <clfold/codegen/tile_scan.hpp>
#include <clfold/codegen/tile_store.hpp>
#include <clfold/jobs/launcher.hpp>

#include "support/teams.hpp"

using namespace clfold;

namespace {

/// One work-item scans the whole source, and the partial is the last field's prefixes.
template <class T, class Op>
class SerialScan final : public detail::Fold<T, Op> {
 public:
  using detail::Fold<T, Op>::Fold;

  [[nodiscard]] ProgramText text(const Device& device) const override {
    detail::ProgramWriter program(this->map, this->type, detail::choose_layout(*this, device));
    detail::write_merge(program, this->merge);
    detail::write_scan(program);
    detail::write_tile_store(program, this->type);
    program.add(R"(__kernel void scan(INPUTS, __global TYPE1* out) {
  OPEN_INPUTS
  if (get_global_id(0) >= end) return;
  State stack[LEVELS], row[PARTS];
  for (ulong first = 0; first < end; first += 32) {
    for (uint part = 0; part < PARTS; ++part) row[part] = LOAD_TILE(first + part * WIDTH, EDGE);
    scan_next_row(row, stack, first / 32);
    for (ulong at = first; at < min(first + 32, end); at += WIDTH) {
      store_tile(row[at % 32 / WIDTH].f$last, out + at, 1, end - at);
    }
  }
})",
                {{"last", program.fields() - 1}});
    return detail::text_for(device, program);
  }

  [[nodiscard]] std::unique_ptr<detail::Runner> prepare(const Device& device) const override {
    struct Runner final : detail::Launcher {
      Runner(const SerialScan& job, const Device& on)
          : Launcher(job, on, detail::choose_layout(job, on), job.key("serial scan")) {}
      detail::Partial launch(detail::Part part) override {
        detail::KernelCall& call = kernel(0, "scan");
        cl_mem out = scratch(0, part.count * sizeof(T));
        bind(call, part);
        call.add(out).launch(queue(), 1, 1);
        return fetch(out, part.count * sizeof(T));
      }
    };
    return std::make_unique<Runner>(*this, device);
  }
};

template <class T, class Op, class Source, class Map = detail::Identity>
std::vector<T> scan(int width, const Source& source, Map map = {}) {
  const SerialScan<T, Op> job({}, width, {.shape = Shape::cpu}, detail::as_source(source), map);
  const detail::Partial bytes = job.prepare(device())->run({0, job.count});
  std::vector<T> prefixes(job.count);
  std::memcpy(prefixes.data(), bytes.data(), bytes.size());
  return prefixes;
}

/// The composition of x -> a x + b, which does not commute.
struct Compose {
  static constexpr std::size_t inputs = 2;
  static auto merge(const auto& f, const auto& g) {
    return std::array{g[0] * f[0], g[0] * f[1] + g[1]};
  }
};

/// Has many fields, which are not alike.
struct PowerSums {
  static auto start(const Value<std::uint32_t>& x) {
    std::array<Value<std::uint32_t>, 70> powers;
    powers[0] = x;
    for (std::size_t k = 1; k < powers.size(); ++k) powers.at(k) = powers.at(k - 1) * x;
    return powers;
  }
  static auto merge(auto a, const auto& b) {
    for (std::size_t k = 0; k < a.size(); ++k) a[k] = k % 2 == 0 ? a[k] + b[k] : a[k] ^ b[k];
    return a;
  }
};

template <std::size_t K>
constexpr auto ladder = [](auto x) {
  std::array<decltype(x), K> rungs;
  for (std::size_t k = 0; k < K; ++k) rungs.at(k) = max(x - static_cast<float>(k), 0);
  return rungs;
};

}  // namespace

TEST_CASE("a scan has the canonical order at every width") {
  // The sums of the prefixes' bits, from an independent program that follows the definition.
  constexpr std::array<std::pair<std::uint32_t, std::uint64_t>, 3> known{
      {{33, 0xfc6ac072b}, {1000, 0x18f64dc90c8}, {4097, 0x54825a28716}}};
  for (const auto& [count, total] : known) {
    std::vector<float> values;
    values.reserve(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      values.push_back(std::ldexp(static_cast<float>((i + 1) * 2654435761U >> 8U) - 0x1p23F,
                                  static_cast<int>(i * 7 % 61) - 54));
    }
    for (const int width : {1, 4, 32}) {
      std::uint64_t found = 0;
      for (const float prefix : scan<float, op::Sum>(width, values)) found += test::bits(prefix);
      CHECK(found == total);
    }
  }
}

TEST_CASE("a scan keeps the earlier operand on the left") {
  const auto step = [](auto i) { return std::array{2 * i + 3, i * i}; };
  const std::vector<std::uint32_t> prefixes = scan<std::uint32_t, Compose>(8, indices(333), step);
  std::uint32_t x = 0;
  for (std::uint32_t i = 0; i < 333; ++i) CHECK(prefixes[i] == (x = (2 * i + 3) * x + i * i));
}

TEST_CASE("each of many outputs has the bits of its own reduction") {
  const std::vector<float> values = test::rough_values(7 * 3001);
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    const Moments<float> moments{Options{.launch = {.shape = shape}}};
    const auto all = moments(values, ladder<23>);
    const auto by_row = moments.rows(values, 7, ladder<23>);
    for (const std::size_t k : {0U, 11U, 22U}) {
      const auto rung = [k](auto x) { return max(x - static_cast<float>(k), 0); };
      const Statistics<float> one = Moments<float, 2>{}(values, rung);
      CHECK(test::bits(all.at(k).mean) == test::bits(one.mean));
      CHECK(test::bits(all.at(k).variance) == test::bits(one.variance));
      CHECK(by_row.back().at(k).variance ==
            Moments<float, 2>{}(std::span(values).last(7), rung).variance);
    }
  }
  const auto buffers = Transform<float>{}(values, ladder<70>);
  CHECK(buffers[69].to_vector().back() == std::max(values.back() - 69, 0.F));
}

TEST_CASE("an operation with many fields that are not alike") {
  std::array<std::uint32_t, 70> expected{};
  for (std::uint32_t i = 0; i < 5001; ++i) {
    std::uint32_t power = i;
    for (std::size_t k = 0; k < expected.size(); ++k, power *= i) {
      expected.at(k) = k % 2 == 0 ? expected.at(k) + power : expected.at(k) ^ power;
    }
  }
  for (const Shape shape : {Shape::cpu, Shape::gpu}) {
    CHECK(Reduce<std::uint32_t, 2, PowerSums>{Options{.launch = {.shape = shape}}}(indices(5001)) ==
          expected);
  }
}
