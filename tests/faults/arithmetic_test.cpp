#include "support/test.hpp"

#include <clfold/runtime/known_answers.hpp>
#include <clfold/runtime/self_test.hpp>

#include "clfold/kernel/division_rewriter.hpp"
#include "clfold/runtime/disk_cache.hpp"
#include "faults/layer.hpp"
#include "support/scratch.hpp"

using namespace clfold;
using detail::Flaw;
using detail::KnownAnswers;
namespace layer = test::layer;

namespace {

/// The default device under another driver version, with a compiler that is odd while this lives.
class OddDriver {
 public:
  OddDriver(const char* version, layer::Disguise as, bool claims_rounding) {
    const cl_device_fp_config claims = device().info().float_config;
    const cl_device_fp_config rounding = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    as.answers[CL_DRIVER_VERSION] = version;
    as.answers[CL_DEVICE_SINGLE_FP_CONFIG] =
        layer::answer(claims_rounding ? claims : claims & ~rounding);
    on = layer::fresh_device(as);
    layer::disguise(as);
  }
  OddDriver(const OddDriver&) = delete;
  OddDriver& operator=(const OddDriver&) = delete;
  ~OddDriver() { layer::disguise({}); }

  Device on = device();
};

constexpr const char* unfused_fma = "#define fma(a, b, c) ((a) * (b) + (c))\n";

std::string why_not(const Device& on, detail::Type type) {
  const char* reason = detail::why_not_reproducible(on, type);
  return reason == nullptr ? "none" : reason;
}

/// The known-answer kernel's work, in the host's arithmetic.
template <class T>
std::vector<std::uint64_t> answers_of_host() {
  using Word = detail::Bits<T>;
  constexpr std::size_t cases = KnownAnswers::cases;
  std::vector<std::uint64_t> data(KnownAnswers::words);
  KnownAnswers(detail::type_of<T>).write_operands(data.data());
  for (std::size_t i = 0; i < cases; ++i) {
    const T a = std::bit_cast<T>(static_cast<Word>(data[i]));
    const T b = std::bit_cast<T>(static_cast<Word>(data[cases + i]));
    const T c = std::bit_cast<T>(static_cast<Word>(data[2 * cases + i]));
    const std::uint64_t whole = data[i] * 0x9E3779B97F4A7C15;
    const std::array<T, KnownAnswers::formulas> results{
        (a + c) - c,
        a * b * c,
        std::isnan(b) ? c : a + 0,
        a * c + b,
        std::fma(a, b, c),
        a / b,
        a / 3,
        std::sqrt(std::fabs(a)),
        static_cast<T>(whole),
        std::trunc(static_cast<T>(whole >> 40U) * T{0.375}) + std::rint(b),
        static_cast<T>(static_cast<float>(b))};
    for (std::size_t row = 0; row < 2 * results.size(); ++row) {
      data[(3 + row) * cases + i] = test::bits(results[row % results.size()]);
    }
  }
  return data;
}

/// Every pair of extremes, then random bits, ordinary numbers, and quotients that are denormal or
/// lie next to a tie.
std::array<std::vector<float>, 2> hard_operands() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> extremes;
  for (const float x :
       {0.F, Limits::denorm_min(), 3 * Limits::denorm_min(), 0x1.fffffcp-127F, Limits::min(),
        0x1p-100F, 0x1.fffffep-1F, 1.F, 0x1.000002p0F, 2.F, 3.F, 0x1.fffffep1F, 0x1p127F,
        Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    extremes.insert(extremes.end(), {x, -x});
  }
  std::array<std::vector<float>, 2> operands;
  const auto add = [&](float a, float b) {
    operands[0].push_back(a);
    operands[1].push_back(b);
  };
  for (const float a : extremes) {
    for (const float b : extremes) add(a, b);
  }
  std::mt19937 random(3);
  const auto masked = [&](std::uint32_t kept, std::uint32_t set) {
    return std::bit_cast<float>((static_cast<std::uint32_t>(random()) & kept) | set);
  };
  for (int round = 0; round < 40'000; ++round) {
    add(masked(~0U, 0), masked(~0U, 0));
    add(masked(0x81FFFFFF, 0x3E000000), masked(0x81FFFFFF, 0x40000000));
    add(masked(0x80FFFFFF, 0), masked(0x07C00000, 0x40000000));
    const float divisor = masked(0x7FFFFF, 0x3F800000);
    const double tie = double{masked(0x7FFFFF, 0x3F800000)} + 0x1p-24;
    add(static_cast<float>(tie * divisor), divisor);
    add(static_cast<float>(tie * tie), divisor);
  }
  return operands;
}

std::size_t differences(const std::vector<float>& found,
                        const std::function<float(std::size_t)>& right) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    count += test::bits(found[i]) != test::bits(detail::with_quiet_nan(right(i))) ? 1U : 0U;
  }
  return count;
}

float small_sum() { return Sum<float, 1>{}(std::array{1.F, 2.F}); }

bool own_kernel_cancels() {
  const Buffer<float> x{std::array{1.F, 1e30F}};
  Kernel<>("kernel void k(global float* x) { x[0] = (x[0] + x[1]) - x[1]; }")(single_task, x);
  return x.to_vector()[0] == 0;
}

std::string rewritten(std::string_view text) {
  std::string out = detail::DivisionRewriter(text).rewritten().value_or("refused");
  for (std::size_t at = 0; (at = out.find("clfold_divide")) != std::string::npos;)
    out.replace(at, 13, "D");
  std::erase(out, ' ');
  return out;
}

}  // namespace

TEST_CASE_TEMPLATE("the known answers are the host's, and each wrong one is noticed", T, float,
                   double) {
  const KnownAnswers known(detail::type_of<T>);
  std::vector<std::uint64_t> data = answers_of_host<T>();
  CHECK(known.first_flaw(data.data()) == Flaw::none);
  const auto spoiled = [&](std::size_t formula, std::size_t i) {
    std::vector<std::uint64_t> wrong = data;
    wrong[(3 + formula) * KnownAnswers::cases + i] ^= 1U;
    return known.first_flaw(wrong.data());
  };
  CHECK(spoiled(0, 9) == Flaw::rounding);
  CHECK(spoiled(7 + KnownAnswers::formulas, 9) == Flaw::square_root);
  CHECK(spoiled(8, 9) == Flaw::conversion);
  CHECK(spoiled(5, 400) == Flaw::denormals);
  CHECK(spoiled(0, 448) == Flaw::specials);
}

TEST_CASE("a driver that claims IEEE arithmetic is not believed") {
  if (!test::may_share_floats()) return;
  {
    const OddDriver odd("unfused", {.prelude = unfused_fma}, true);
    CHECK(why_not(odd.on, detail::Type::f32) == "its float fma does not round once");
    CHECK(odd.on.keeps_promise<int>());
    CHECK(!odd.on.keeps_promise<double>());
    const std::vector<Device> both{odd.on, device()};
    CHECK_THROWS_NAMING(DeviceError, "fma", Sum<float>{both}(indices(9)));
    CHECK(detail::most_capable(both) == device());
  }
  {
    const OddDriver odd("contracting", {.prelude = "#pragma OPENCL FP_CONTRACT ON\n"}, true);
    CHECK(why_not(odd.on, detail::Type::f32) == "it fuses float products and sums unasked");
  }
}

TEST_CASE("nor is one that claims to round its quotients") {
  if (!test::may_share_floats()) return;
  if (!detail::offers_rounding(device().info())) {
    test::skip("the driver does not claim correctly rounded division");
    return;
  }
  const OddDriver odd("boasting", {.loose = true}, true);
  CHECK(why_not(odd.on, detail::Type::f32) == "its float division is not correctly rounded");
  CHECK(odd.on.keeps_promise<double>() == device().has_fp64());
}

TEST_CASE("a device that cannot keep the promise runs alone, and its work stays apart") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  Report report;
  const auto sum = [&](const Target& on, const char* file) {
    const Checkpoint checkpoint(file == nullptr ? "" : scratch.path(file));
    return Sum<float, 1>{on, {.report = &report, .checkpoint = checkpoint}}(indices(101));
  };
  CHECK(sum(device(), "kept") == 5050);
  CHECK(report.keeps_promise());

  const OddDriver odd("unfused", {.prelude = unfused_fma}, true);
  CHECK(sum(odd.on, nullptr) == 5050);
  CHECK(!report.keeps_promise());
  CHECK(report.shares.at(0).reason.ends_with("its float fma does not round once"));
  CHECK(sum(odd.on, "waived") == 5050);
  const std::string saved = test::read_bytes(scratch.path("waived"));
  CHECK_THROWS_NAMING(InvalidArgument, "does not keep the promise", sum(device(), "waived"));
  CHECK_THROWS_NAMING(InvalidArgument, "must not be mixed", sum(std::vector{device()}, "waived"));
  CHECK_THROWS_NAMING(InvalidArgument, "must not be mixed", sum(odd.on, "kept"));
  CHECK(test::read_bytes(scratch.path("waived")) == saved);
  CHECK(sum(odd.on, "waived") == 5050);
  CHECK(report.resumed == 101);
  CHECK(!report.keeps_promise());
}

TEST_CASE("the verdict is kept on disk, and a test that could not run is tried again") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  const test::Variable folder("CLFOLD_CACHE_DIR", scratch.path("cache"));
  const OddDriver first("first", {}, true);
  layer::restart({.lost_command = 0});
  CHECK(why_not(first.on, detail::Type::f32).starts_with("its self-test did not run"));
  CHECK(test::files_in(scratch.path("cache")).empty());
  layer::restart();
  CHECK(first.on.keeps_promise<float>());
  CHECK(test::files_in(scratch.path("cache")).size() == 1);
  CHECK(first.on.programs_built() == 0);

  // What another process has left for another driver.
  const OddDriver second("second", {}, true);
  const DeviceInfo& info = second.on.info();
  const detail::DeviceState& state = detail::DeviceAccess::state(second.on);
  const ProgramText text = detail::self_test_text(state);
  detail::CacheEntry{scratch.path("cache"), detail::cache_key(info, text), 1U << 20U}.store(
      detail::gets_own_forms(state) ? "681" : "68");
  layer::restart();
  CHECK(why_not(second.on, detail::Type::f32) == "it flushes float denormals to zero");
  CHECK(layer::restart().calls == 0);
}

// Each of these is run in a process of its own, since PoCL never forgets the variable.
TEST_CASE("under relaxed flags" * doctest::skip()) {
  CHECK_THROWS_NAMING(DeviceError, "POCL_EXTRA_BUILD_FLAGS", small_sum());
  CHECK(!device().keeps_promise<float>());
  CHECK(Sum<std::uint64_t>{}(indices(101)) == 5050);
  CHECK(!own_kernel_cancels());
  const test::Variable gone("POCL_EXTRA_BUILD_FLAGS", "");
  CHECK_THROWS_NAMING(DeviceError, "POCL_EXTRA_BUILD_FLAGS", small_sum());
}

TEST_CASE("under flags that fail the self-test" * doctest::skip()) {
  CHECK_THROWS_NAMING(DeviceError, "under POCL_EXTRA_BUILD_FLAGS", small_sum());
}

TEST_CASE("by default under bad flags" * doctest::skip()) {
  CHECK((device().is_host() || device().is_gpu()));
  CHECK(small_sum() == 3);
}

TEST_CASE("under harmless flags" * doctest::skip()) { CHECK(small_sum() == 3); }

TEST_CASE("build flags from the environment change no answer, now or later" * test::is_long) {
  if (!detail::is_pocl(device().info())) {
    test::skip("the variable is PoCL's");
    return;
  }
  const test::Scratch scratch;
  const test::Variable folder("CLFOLD_CACHE_DIR", scratch.path("cache"));
  const test::Variable program("PROGRAM", std::filesystem::read_symlink("/proc/self/exe").string());
  const test::Variable chosen("CLFOLD_DEVICE", "cpu");
  for (
      const char* command :
      {R"(POCL_EXTRA_BUILD_FLAGS=-cl-fast-relaxed-math "$PROGRAM" -ns -m -tc="under relaxed*")",
       R"(POCL_EXTRA_BUILD_FLAGS="-cl-no-such-flag" "$PROGRAM" -ns -m -tc="under flags*")",
       R"(POCL_EXTRA_BUILD_FLAGS=-cl-fast-relaxed-math CLFOLD_DEVICE= "$PROGRAM" -ns -m -tc="by def*")",
       R"(POCL_EXTRA_BUILD_FLAGS="-D UNUSED=1" "$PROGRAM" -ns -m -tc="under harmless*")"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe, *-command-processor)
    CHECK_MESSAGE(std::system(command) == 0, std::string(command));
  }
  CHECK(own_kernel_cancels());
  CHECK(small_sum() == 3);
  CHECK(device().keeps_promise<float>());
}

TEST_CASE("a device with loose division and a true fma keeps the promise" * test::is_long) {
  if (!test::may_share_floats()) return;
  const auto operands = hard_operands();
  const std::vector<float>& a = operands[0];
  const std::vector<float>& b = operands[1];
  const auto quotient = [&](std::size_t i) { return a[i] / b[i]; };
  const auto root = [&](std::size_t i) { return std::sqrt(a[i]); };
  const auto spread = [](const Device& on) {
    return MonteCarlo<float, 2>{on}(samples(999, Philox{1}),
                                    [](auto& rng) { return erfc(rng.normal()); });
  };
  const auto expected = spread(device());

  const OddDriver odd("loose", {.loose = true}, false);
  CHECK(why_not(odd.on, detail::Type::f32) == "none");
  const auto check_at = [&]<int N>() {
    const auto [quotients, roots] = Transform<float, N>{odd.on}(
        zip(a, b), [](auto x, auto y) { return std::array{x / y, sqrt(x)}; });
    CHECK(differences(quotients.to_vector(), quotient) == 0);
    CHECK(differences(roots.to_vector(), root) == 0);
  };
  check_at.operator()<1>();
  check_at.operator()<32>();
  const auto found = spread(odd.on);
  CHECK(found.mean == expected.mean);

  // The driver's own are as loose as the layer says.
  const Buffer<float> x{odd.on, a};
  const Buffer<float> y{odd.on, b};
  Kernel<>(odd.on, R"(kernel void k(global float* x, global float* y) {
    const float a = x[get_global_id(0)], b = y[get_global_id(0)];
    x[get_global_id(0)] = a / b;
    y[get_global_id(0)] = sqrt(a);
  })")(a.size(), x, y);
  CHECK(differences(x.to_vector(), quotient) > a.size() / 4);
  CHECK(differences(y.to_vector(), root) > a.size() / 2);
}

TEST_CASE("so does its opencl() text, unless the divisions are hidden") {
  if (!test::may_share_floats()) return;
  const auto operands = hard_operands();
  const std::vector<float>& a = operands[0];
  const std::vector<float>& b = operands[1];
  const auto right = [&](std::size_t i) { return std::sqrt(a[i] / b[i]) / 3; };
  const OddDriver odd("loose", {.loose = true}, false);
  for (const char* text : {"sqrt(x / y) / 3", "uchar n = 7; x /= y; return sqrt(x) / (n / 2);"}) {
    const Buffer found = Transform<float, 4>{odd.on}(zip(a, b), opencl(text));
    CHECK(differences(found.to_vector(), right) == 0);
  }
  if (odd.on.has_fp64()) {
    CHECK(Sum<double, 4>{std::vector{odd.on}}(std::array{4.0}, opencl("sqrt(x) / 3.f / x")) ==
          2.0 / 3 / 4);
  }
  const Sum<int, 1> shared{std::vector{odd.on}};
  CHECK_THROWS_NAMING(DeviceError, "opencl(...) text",
                      shared(indices(9), opencl("#define THIRD(v) v / 3.f\nreturn THIRD(x);")));
  const test::Scratch scratch;
  const auto including = [&](const char* header) {
    return opencl("#include \"" + scratch.write("f.h", header) + "\"\nF(x)");
  };
  CHECK(shared(indices(9), including("#define F(v) v * 2.f")) == 72);
  CHECK_THROWS_NAMING(DeviceError, "opencl(...) text",
                      shared(indices(9), including("#define F(v) v / 0X3P0F")));
}

TEST_CASE("the operands of a division are found in users' text") {
  CHECK(rewritten("a - b * c / d / -e + f") == "a-D(D(b*c,d),-e)+f");
  CHECK(rewritten("(float)-a / (float)b[i].x++ * 2") == "D((float)-a,(float)b[i].x++)*2");
  CHECK(rewritten("(a) - p->x / f(b / c, 1) - 1") == "(a)-D(p->x,f(D(b,c),1))-1");
  CHECK(rewritten("i++ - a / b < c ? 1 / sqrt(x) : 1 / 2") ==
        "i++-D(a,b)<c?D(1,clfold_sqrt(x)):1/2");
  CHECK(rewritten("if (a) -b / c; else return x * 1 / 2;") == "if(a)D(-b,c);elsereturnD(x*1,2);");
  CHECK(rewritten("t[i] /= a ? b : c / d, 1;") == "t[i]=D(t[i],(a?b:D(c,d))),1;");
  CHECK(rewritten("float t[(n + 1) / 2]; t[(int)(x / y)];") == "floatt[(n+1)/2];t[(int)(D(x,y))];");
  CHECK(rewritten("const int n = k / 2; return t[n];") == "constintn=D(k,2);returnt[n];");
  CHECK(rewritten("#include \"a/b.h\"\nx * 2") == "#include\"a/b.h\"\nx*2");
  CHECK(rewritten("'/' /* a / b */") == "'/'/*a/b*/");
  for (const char* text :
       {"#define HALF(x) x / 2\n", "#include \"a.h\"\nx / y", "const int n = k / 2; float t[2][n];",
        "const int n = k / 2; float a, t[n];", "typedef float T; (T)-x / y", "t[i++] /= 2;",
        "__constant float third = 1.0f / 3;", "(float4)(x) / y", "/ x", "x /", "x / (y",
        "x) / y"}) {
    CHECK_MESSAGE(rewritten(text) == "refused", std::string(text));
  }
}
