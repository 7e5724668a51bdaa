// Members of structs, strides, Eigen and valarray, and a Transform into several buffers.
#include "support/test.hpp"

#include <cstring>
#include <valarray>
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#include <unistd.h>
#endif
#if __has_include(<eigen3/Eigen/Core>)
#include <eigen3/Eigen/Core>
#endif

#include <clfold/checkpoint/identity.hpp>
#include "clfold/runtime/device_state.hpp"
#include "support/interpret.hpp"

#include "support/teams.hpp"

using namespace clfold;

namespace {

struct Named {
  std::int16_t kind;
};
struct Charged {
  float charge;
};
struct Particle : Named, Charged {
  std::int32_t mass;
  bool alive;
};

#pragma pack(push, 1)
struct Packed {
  char tag;
  std::int32_t mass;
};
#pragma pack(pop)

struct Large {
  std::array<char, 300> name;
  std::int32_t mass;
};

/// With `padding` between the members.
std::vector<Particle> particles(int count, int padding = 0) {
  std::vector<Particle> all(static_cast<std::size_t>(count));
  std::memset(static_cast<void*>(all.data()), padding, all.size() * sizeof(Particle));
  for (int i = 0; Particle & particle : all) {
    particle.kind = static_cast<std::int16_t>(i % 7 - 3);
    particle.charge = static_cast<float>(i % 11);
    particle.mass = i * i;
    particle.alive = i++ % 3 != 0;
  }
  return all;
}

auto members(const auto& all) {
  return zip(field(all, &Particle::kind), field(all, &Particle::charge),
             field(all, &Particle::mass), field(all, &Particle::alive));
}

const auto mix = [](auto kind, auto charge, auto mass, auto alive) {
  return select(alive, mass, kind) + cast<int>(charge);
};

int mixed(const Particle& p) { return (p.alive ? p.mass : p.kind) + static_cast<int>(p.charge); }

template <class S, class M>
auto job_of(const S& source, M map) {
  return detail::make_fold<int>(op::Sum{}, {.width = 0}, source, map);
}

/// The default device, as if it had little memory, and that of its own.
Device small_device() {
  auto state = detail::make_device_state(device().id());
  state->info.shares_host_memory = false;
  state->info.max_buffer_size = 1U << 16U;
  return detail::DeviceAccess::make(state);
}

std::vector<int> every(std::span<const int> values, std::size_t first, std::size_t step) {
  std::vector<int> taken;
  for (std::size_t i = first; i < values.size(); i += step) taken.push_back(values[i]);
  return taken;
}

int total(const std::vector<int>& values) {
  return std::accumulate(values.begin(), values.end(), 0);
}

}  // namespace

TEST_CASE("members of structs, on the host and in a buffer, in both shapes") {
  const std::vector<Particle> all = particles(1003);
  std::vector<int> expected(all.size());
  std::ranges::transform(all, expected.begin(), mixed);
  const Buffer<Particle> buffer{all};
  for (const Launch& launch : {Launch{.shape = Shape::cpu}, Launch{.shape = Shape::gpu}}) {
    const Options options{.launch = launch};
    CHECK(Transform<int>{options}(members(all), mix).to_vector() == expected);
    CHECK(Sum<int>{options}(members(buffer.slice(1, 1002)), mix) == total(expected) - expected[0]);
  }
  CHECK(Sum<int>{}(members(std::vector<Particle>{}), mix) == 0);

  const auto job = job_of(members(all), mix);
  CHECK(job.map.arrays.size() == 1);
  CHECK(test::interpret(job.map, job.map, {0, 0, 5}, 5)[0] == test::bits(expected[5]));
}

TEST_CASE("ranks agree on members whatever the padding, and disagree on other values") {
  const auto digest = [](const auto& all) {
    return detail::identify(job_of(members(all), mix), {device()}).map;
  };
  std::vector<Particle> all = particles(100, 0xFF);
  CHECK(digest(all) == digest(particles(100)));
  CHECK(digest(all) == digest(Buffer<Particle>{all}));
  all.back().alive = true;
  CHECK(digest(all) != digest(particles(100)));
}

TEST_CASE("packed and large structs and long steps go to two devices in pieces" *
          test::needs_driver) {
  constexpr int count = 20'001;
  std::vector<Packed> packed(count);
  std::vector<Large> large(count);
  std::vector<int> values(std::size_t{count} * 10);
  std::iota(values.begin(), values.end(), 0);
  std::vector<int> expected;
  for (std::size_t i = 0; i < count; ++i) {
    packed[i].mass = static_cast<int>(i) * 1001;
    large[i].mass = -static_cast<int>(i);
    expected.push_back(static_cast<int>(1010 * i + 9));
  }
  const auto source = zip(field(std::move(packed), &Packed::mass), field(large, &Large::mass),
                          strided(values, 9, 10));
  const auto add = [](auto a, auto b, auto c) { return a + b + c; };
  const std::int64_t sum = std::accumulate(expected.begin(), expected.end(), std::int64_t{0});
  const Device small = small_device();
  using Add = Sum<std::int64_t, 4>;
  CHECK(Add{small}(source, add) == sum);
  CHECK(Add{}(source, add) == sum);
  CHECK(Add{std::vector{device(), small}}(source, add) == sum);
}

#if __has_include(<sys/mman.h>)
TEST_CASE("a stride reads nothing past its last element") {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* memory =
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mprotect(static_cast<char*>(memory) + page, page, PROT_NONE) == 0);
  const std::span values(static_cast<int*>(memory), page / sizeof(int));
  std::iota(values.begin(), values.end(), 1);
  for (const std::size_t step : {3U, 9U, 10U}) {
    for (const std::size_t count : {1U, 64U, 71U}) {
      const std::size_t first = values.size() - 1 - (count - 1) * step;
      CHECK(Transform<int>{}(strided(values, first, step)).to_vector() ==
            every(values, first, step));
    }
  }
  munmap(memory, 2 * page);
}
#endif

TEST_CASE("strides that take turns share an array, and long steps a program") {
  std::vector<int> values(2002);
  std::iota(values.begin(), values.end(), -50);
  const Buffer<int> buffer{values};
  const auto pairs = zip(strided(buffer, 0, 2), strided(buffer, 1, 2));
  const auto weigh = [](auto a, auto b) { return a - 3 * b; };
  CHECK(job_of(pairs, weigh).map.arrays.size() == 1);
  CHECK(Sum<int>{Options{.launch = {.shape = Shape::gpu}}}(pairs, weigh) ==
        total(every(values, 0, 2)) - 3 * total(every(values, 1, 2)));
  CHECK(Transform<int>{}.program(strided(values, 0, 9)).source ==
        Transform<int>{}.program(strided(values, 5, 1000)).source);
  CHECK(Transform<int>{}(strided(buffer.slice(2, 99), 4, 11)).to_vector() ==
        every(std::span(values).subspan(2, 99), 4, 11));
  CHECK(Transform<int>{}(strided(values, 1, 1ULL << 62U)).to_vector() == std::vector{-49});
  CHECK(Transform<int>{}(strided(values, 2002, 3)).empty());
  CHECK_THROWS_NAMING(InvalidArgument, "at least 1", strided(values, 0, 0));
  CHECK_THROWS_NAMING(InvalidArgument, "not -1", strided(values, 0, -1));
  CHECK_THROWS_NAMING(InvalidArgument, "past the end", strided(values, 2003, 1));
}

TEST_CASE("a later call has its own copy of members and views") {
  std::vector<Particle> all = particles(10);
  std::vector<int> ones(10, 1);
  const auto later = detail::own(field(all, &Particle::mass));
  const auto viewed = detail::own(zip(std::span(ones)));
  all[3].mass = ones[3] = 0;
  CHECK(Sum<int>{}(later) == 285);
  CHECK(Sum<int>{}(viewed) == 10);
}

TEST_CASE("a valarray is a range") {
  const std::valarray<int> values{1, 2, 3};
  CHECK(Sum<int>{}(values) == 6);
  CHECK(Sum<int>{}(std::valarray<int>{}) == 0);
  CHECK(Buffer{values}.to_vector() == std::vector{1, 2, 3});
  CHECK(Table{values}[2] == 3);
}

TEST_CASE("Eigen's contiguous expressions are ranges, and its others are refused") {
#if __has_include(<eigen3/Eigen/Core>)
  Eigen::MatrixXi matrix(3, 4);
  std::iota(matrix.data(), matrix.data() + 12, 0);
  CHECK(Sum<int>{}(matrix.col(1)) == 12);
  CHECK(Buffer{matrix.middleCols(1, 2)}.to_vector() == std::vector{3, 4, 5, 6, 7, 8});
  CHECK(Table{matrix}[11] == 11);
  CHECK_THROWS_NAMING(InvalidArgument, "inner stride is 3", Sum<int>{}(matrix.row(1)));
  CHECK_THROWS_NAMING(InvalidArgument, "outer stride is 3", Buffer{matrix.topRows(2)});
  CHECK_THROWS_NAMING(InvalidArgument, "not contiguous", Table{matrix.topRows(1)});
  using Apart = Eigen::Map<Eigen::VectorXi, 0, Eigen::InnerStride<2>>;
  CHECK_THROWS_NAMING(InvalidArgument, "not contiguous", zip(Apart(matrix.data(), 6)));
#else
  test::skip("Eigen is not installed");
#endif
}

TEST_CASE("several outputs go into existing buffers, which may be their sources") {
  std::vector<int> values(200);
  std::iota(values.begin(), values.end(), 0);
  const Buffer<int> buffer{values};
  const Buffer<int> a = buffer.slice(0, 100);
  const Buffer<int> b = buffer.slice(100, 100);
  const auto swap = [](auto x, auto y) { return std::pair{y, x}; };
  const Transform<int> transform;
  transform(zip(a, b), swap, a, b);
  std::rotate(values.begin(), values.begin() + 100, values.end());
  CHECK(buffer.to_vector() == values);

  const Buffer<int> other(device(), 150);
  CHECK_THROWS_NAMING(
      InvalidArgument, "buffers 0 and 1 overlap",
      transform(zip(a, b), swap, std::array{other.slice(0, 100), other.slice(50, 100)}));
  CHECK_THROWS_NAMING(InvalidArgument, "overlaps an input",
                      transform(zip(a, b), swap, other.slice(0, 100), buffer.slice(1, 100)));
  const auto same = [](auto x) { return x; };
  for (const Buffer<int>& out : {a, b})
    CHECK_THROWS_NAMING(InvalidArgument, "overlaps an input",
                        transform(strided(buffer, 0, 2), same, out));
}
