#include "support/test.hpp"

#include <clfold/ir/interpreter.hpp>
#include <clfold/ir/passes.hpp>
#include <tuple>

using namespace clfold;

namespace {

constexpr std::size_t output_count = 8;
using Outputs = std::array<Value<std::uint64_t>, output_count>;

/// Small numbers, the edges of the type, and any bits at all.
template <class T>
T any_number(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 8> edges{Limits::lowest(),   Limits::max(),        Limits::min(),
                               Limits::infinity(), Limits::quiet_NaN(),  Limits::denorm_min(),
                               static_cast<T>(-1), static_cast<T>(-T{0})};
  const std::uint64_t kind = random() % 4;
  const std::uint64_t word = random();
  if (kind == 0) return edges.at(word % edges.size());
  if (kind == 1) return std::bit_cast<T>(static_cast<detail::Bits<T>>(word));
  return static_cast<T>(static_cast<T>(static_cast<int>(word % 1025) - 512) / T{8});
}

// These two steer clear of faults, which random_faults_test.cpp covers.

template <class T>
Value<T> divisor(const Value<T>& x) {
  if constexpr (std::integral<T>) return select(x == 0, 1, x);
  return x;
}

template <class U, class T>
Value<U> converted(const Value<T>& x) {
  if constexpr (std::integral<U> && std::floating_point<T>) return select(isnan(x), 0, cast<U>(x));
  return cast<U>(x);
}

/// Builds the expressions that a seed stands for, on traced values or on the host's. Every value
/// is mixed into an output, so a wrong one cannot be lost in what follows it.
class Expressions {
 public:
  explicit Expressions(std::uint64_t seed) : random_(seed) {}

  template <class T>
  void keep(const Value<T>& value) {
    Value<std::uint64_t>& output = outputs_.at(kept_++ % output_count);
    if constexpr (std::is_floating_point_v<T>) {
      // Only a result's NaN has known bits.
      output = output * constant(3) + bit_cast<detail::Bits<T>>(select(isnan(value), 7, value));
    } else {
      output = output * constant(3) + cast<std::uint64_t>(value);
    }
    if constexpr (sizeof(T) >= 4) {
      pool<T>().push_back(value);
    } else {
      pool<std::int32_t>().push_back(+value);
    }
  }

  void add(int count) {
    for (int i = 0; i < count; ++i) with_any_type([&]<class T>(T /*type*/) { add_one<T>(); });
  }

  template <class T>
  void add_math() {
    const Value<T> x = operand<T>();
    switch (choose(6)) {
      case 0:
        return keep(exp(x));
      case 1:
        return keep(log(x));
      case 2:
        return keep(sinpi(x));
      case 3:
        return keep(cos(x));
      case 4:
        return keep(normal_cdf(x));
      default:
        return keep(pow(x, operand<T>()));
    }
  }

  [[nodiscard]] const Outputs& outputs() const { return outputs_; }

 private:
  template <class... T>
  using Pools = std::tuple<std::vector<Value<T>>...>;

  template <class T>
  std::vector<Value<T>>& pool() {
    return std::get<std::vector<Value<T>>>(pools_);
  }

  std::size_t choose(std::size_t count) { return random_() % count; }

  template <class Body>
  void with_any_type(const Body& body) {
    switch (choose(6)) {
      case 0:
        return body(std::int32_t{});
      case 1:
        return body(std::uint32_t{});
      case 2:
        return body(std::int64_t{});
      case 3:
        return body(std::uint64_t{});
      case 4:
        return body(float{});
      default:
        return body(double{});
    }
  }

  /// A kernel argument, a literal, the input, or any earlier value.
  template <class T>
  Value<T> operand() {
    switch (choose(8)) {
      case 0:
        return any_number<T>(random_);
      case 1:
        return constant(any_number<T>(random_));
      case 2:
        return pool<T>().front();
      default:
        return pool<T>()[choose(pool<T>().size())];
    }
  }

  /// Of any type, so that masks of different sizes meet.
  Mask comparison() {
    Mask mask;
    with_any_type([&]<class T>(T /*type*/) {
      const Value<T> a = operand<T>();
      const Value<T> b = operand<T>();
      mask = std::array{a<b, a <= b, a> b, a >= b, a == b, a != b}.at(choose(6));
    });
    return mask;
  }

  Mask condition() {
    const Mask a = comparison();
    const Mask b = comparison();
    return std::array{a, !a, a & b, a | b, a ^ b}.at(choose(5));
  }

  template <class T>
  void add_one() {
    const Value<T> a = operand<T>();
    const Value<T> b = operand<T>();
    switch (choose(17)) {
      case 0:
        return keep(a + b);
      case 1:
        return keep(a - b);
      case 2:
        return keep(a * b);
      case 3:
        return keep(a / divisor(b));
      case 4:
        return keep(choose(2) == 0 ? -a : abs(a));
      case 5:
        return keep(choose(2) == 0 ? min(a, b) : max(a, b));
      case 6:
        return keep(select(condition(), a, b));
      case 7:
        return keep(cast<T>(condition()));
      case 8:
        return with_any_type([&]<class U>(U /*type*/) { keep(converted<U>(a)); });
      case 9:
        return with_any_type([&]<class U>(U /*type*/) { keep(a + operand<U>()); });
      case 10:
        return add_narrow(a);
      case 11:
        return add_loop(a, b);
      default:
        return add_special(a, b);
    }
  }

  template <class T>
  void add_narrow(const Value<T>& a) {
    switch (choose(4)) {
      case 0:
        return keep(converted<std::int8_t>(a));
      case 1:
        return keep(converted<std::uint8_t>(a));
      case 2:
        return keep(converted<std::int16_t>(a));
      default:
        return keep(converted<std::uint16_t>(a));
    }
  }

  template <class T>
  void add_loop(const Value<T>& a, const Value<T>& b) {
    const Mask adds = condition();
    const auto [first, second] = loop(choose(4), std::pair{a, b}, [&](auto step, auto state) {
      const auto [x, y] = state;
      return std::pair{select(adds ^ (x < y), x + y, y * cast<T>(step)), x};
    });
    keep(first);
    keep(second);
  }

  template <std::integral T>
  void add_special(const Value<T>& a, const Value<T>& b) {
    switch (choose(8)) {
      case 0:
        return keep(a % divisor(b));
      case 1:
        return keep(a << b);
      case 2:
        return keep(a >> b);
      case 3:
        return keep(a & ~b);
      case 4:
        return keep(a | b);
      case 5:
        return keep(a ^ b);
      case 6:
        return keep(popcount(a));
      default:
        return keep(bit_cast<std::conditional_t<sizeof(T) == 4, float, double>>(a));
    }
  }

  template <std::floating_point T>
  void add_special(const Value<T>& a, const Value<T>& b) {
    switch (choose(7)) {
      case 0:
        return keep(sqrt(a));
      case 1:
        return keep(floor(a));
      case 2:
        return keep(ceil(a));
      case 3:
        return keep(trunc(a));
      case 4:
        return keep(rint(a));
      case 5:
        return keep(a * b + a);
      default:
        return keep(fma(a, b, operand<T>()));
    }
  }

  std::mt19937_64 random_;
  Pools<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double> pools_;
  Outputs outputs_;
  std::size_t kept_ = 0;
};

template <class T>
std::vector<T> any_numbers(std::mt19937_64& random) {
  std::vector<T> numbers(999);
  for (T& number : numbers) number = any_number<T>(random);
  return numbers;
}

struct RandomMap {
  std::uint64_t seed;
  int count;

  template <class... T>
  Outputs operator()(Value<T>... inputs) const {
    Expressions expressions(seed);
    (expressions.keep(inputs), ...);
    expressions.add(count);
    seed % 2 == 0 ? expressions.add_math<float>() : expressions.add_math<double>();
    return expressions.outputs();
  }
};

template <int N>
void compare(const RandomMap& map, Shape shape) {
  CAPTURE(N);
  CAPTURE(map.seed);
  std::mt19937_64 random(map.seed);
  const std::tuple inputs{any_numbers<std::int32_t>(random), any_numbers<std::uint32_t>(random),
                          any_numbers<std::int64_t>(random), any_numbers<std::uint64_t>(random),
                          any_numbers<float>(random),        any_numbers<double>(random)};
  const auto source = std::apply([](const auto&... columns) { return zip(columns...); }, inputs);
  std::vector<std::vector<std::uint64_t>> found;
  for (const auto& buffer :
       Transform<std::uint64_t, N>{Options{.launch = {.shape = shape}}}(source, map)) {
    found.push_back(buffer.to_vector());
  }
  detail::Graph graph;
  detail::record_map<std::uint64_t>(graph, source, map,
                                    [](const auto& x, const auto&) { return x; });
  detail::Graph optimised;
  detail::optimise(graph, output_count, optimised);
  detail::Interpreter as_traced(graph);
  detail::Interpreter after_passes(optimised, graph);
  for (std::size_t i = 0; i < found[0].size(); ++i) {
    CAPTURE(i);
    const auto expected = std::apply(
        [&](const auto&... columns) { return replay(map, constant(columns[i])...); }, inputs);
    for (std::size_t k = 0; k < output_count; ++k) REQUIRE(found[k][i] == expected.at(k));
    detail::Interpreter& interpreter = i / 32 % 2 == 0 ? as_traced : after_passes;
    if (i % 32 == 0) interpreter.run({i, std::min<std::size_t>(32, found[0].size() - i)});
    for (std::size_t k = 0; k < output_count; ++k)
      REQUIRE(reinterpret_cast<const std::uint64_t*>(interpreter.output(k))[i % 32] ==
              expected.at(k));
  }
}

}  // namespace

TEST_CASE("random expressions have the same bits on the device, in replay and in the interpreter") {
  const std::string_view asked = detail::environment("CLFOLD_TEST_ROUNDS");
  const std::uint64_t rounds = asked.empty() ? 1 : std::stoull(std::string(asked));
  for (std::uint64_t round = 0; round < rounds; ++round) {
    compare<1>({3 * round, 250}, Shape::gpu);
    // The other shape would spread a vector with this many outputs over work-items.
    compare<4>({3 * round + 1, 150}, Shape::cpu);
    compare<32>({3 * round + 2, 50}, Shape::cpu);
  }
}
