// Files of older formats: which resume at once, which are computed again, and which are refused.
#include "support/test.hpp"

#include <atomic>
#include <stop_token>

#include <clfold/checkpoint/corrections.hpp>
#include <clfold/jobs/tally/cells.hpp>
#include <clfold/schedule/call.hpp>

#include "support/older_files.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using detail::Partial;
using detail::SavedWork;
using test::ScriptedJob;

namespace {

constexpr const char* refusal = "or holds results that have since been corrected; delete it";
constexpr const char* wrong_result = "0123456789abcdef";

/// A job with checks or without, whose launches take 256 elements each and are counted.
struct Counted {
  explicit Counted(std::uint64_t count = 5000) : job(count) {
    job.on_launch = [count = launches](const Device&) { ++*count; };
  }

  /// The launches since the last time that it was asked.
  [[nodiscard]] int take_launches() const { return launches->exchange(0); }

  std::shared_ptr<std::atomic<int>> launches = std::make_shared<std::atomic<int>>();
  ScriptedJob job;
};

/// A file of format 2 with 2816 of the job's elements, and the totals of two steps.
struct HalfDone : Counted {
  HalfDone() {
    SavedWork work;
    work.job = detail::identify(job, {});
    for (const detail::Part part : {detail::Part{0, 2048}, {2048, 512}, {3072, 256}})
      work.trees.push_back({part, ScriptedJob::expected(part)});
    for (const detail::Part part : {detail::Part{0, 512}, {0, 1536}})
      work.totals.push_back({part, ScriptedJob::expected(part)});
    bytes = test::in_format_2(detail::CheckpointFormat::encode(work));
  }

  void write(const std::string& content) {
    bytes = content;
    test::write_bytes(path, bytes);
  }

  /// Checks the result of each step.
  void run(Options options = {}) {
    options.report = &report;
    options.checkpoint = {path, 0};
    const detail::Reducer reducer(options);
    detail::Call call(reducer, auto_width);
    detail::Pass pass(call, job);
    for (const std::uint64_t end : {512U, 1536U, 5000U}) {
      const Partial total = pass.run_to(end);
      CHECK(total == ScriptedJob::expected({0, end}));
    }
  }

  [[nodiscard]] bool is_untouched() const { return test::read_bytes(path) == bytes; }

  test::Scratch scratch;
  std::string path = scratch.path("job");
  std::string bytes;
  Report report;
};

constexpr int unsaved_launches = 9;  // For 2184 elements.
constexpr int all_launches = 20;

bool is_present_format(const std::string& path) {
  return detail::CheckpointFormat::decode(test::read_bytes(path), path).version ==
         detail::checkpoint_version;
}

/// A call of three passes with one launch each, and its finished file in format 2.
struct ThreePasses {
  ThreePasses() {
    run();
    bytes = test::in_format_2(test::read_bytes(path));
  }

  /// Checks each result, and returns the launches of each pass.
  std::array<int, 3> run() {
    const detail::Reducer reducer(Options{.report = &report, .checkpoint = {path, 0}});
    detail::Call chain(reducer, auto_width);
    chain.begin_series(1000);
    std::array<int, 3> launches{};
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const Partial result = chain.run(passes[i].job);
      CHECK(result == ScriptedJob::expected({0, passes[i].job.count}));
      launches[i] = passes[i].take_launches();
    }
    chain.finish();
    return launches;
  }

  test::Scratch scratch;
  std::string path = scratch.path("job");
  std::array<Counted, 3> passes{Counted(32), Counted(64), Counted(128)};
  std::string bytes;
  Report report;
};

/// Counts elements in any order, and notes whether a piece was out of the step under way.
class SteppedCount final : public detail::Job, detail::Joinable, detail::Savable {
 public:
  static constexpr std::uint64_t step = 96;

  SteppedCount() : Job(detail::Type::u64, 4 * step, {}) {
    joinable = this;
    savable = this;
    in_any_order = true;
  }

  [[nodiscard]] ProgramText text(const Device& /*device*/) const override { return {}; }
  [[nodiscard]] detail::Owned<detail::Runner> prepare(const Device& /*device*/) const override {
    return detail::Owned<detail::Runner>(new Counter());
  }
  [[nodiscard]] detail::Owned<detail::Runner> prepare_on_host(
      const detail::HostContext& host) const override {
    return prepare(host.device);
  }
  void join(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    left += right;
  }
  [[nodiscard]] detail::Signature signature() const override {
    return {.name = "stepped", .partial_bytes = 1, .step = step};
  }
  [[nodiscard]] bool is_sound(const Partial& partial) const override {
    return partial.size() == signature().partial_bytes;
  }
  [[nodiscard]] bool agrees(const Partial& saved, const Partial& fresh) const override {
    return saved == fresh;
  }

 private:
  struct Counter final : detail::Runner {
    [[nodiscard]] std::uint64_t capacity() const override { return 1024; }
    Partial run(detail::Part part) override {
      const std::uint64_t current = done / step;
      done += part.count;
      const bool is_inside = part.first / step == current && (part.end() - 1) / step == current;
      return std::string(part.count, is_inside ? '.' : '!');
    }
    std::uint64_t done = 0;
  };
};

template <class T>
Partial rows_of(std::initializer_list<T> fields) {
  Partial bytes;
  for (const T field : fields) {
    for (int lane = 0; lane < 32; ++lane)
      bytes.append(reinterpret_cast<const char*>(&field), sizeof field);
  }
  return bytes;
}

}  // namespace

TEST_CASE("an older file with the job's digests resumes at once") {
  HalfDone file;
  file.write(file.bytes);
  file.run();
  CHECK(file.take_launches() == unsaved_launches);
  CHECK(file.report.resumed == 2816);
  CHECK(is_present_format(file.path));
}

TEST_CASE("under a corrected rule, new results replace the saved ones, once") {
  HalfDone file;
  file.job.map.has_checks = true;
  file.write(test::in_format_2(file.bytes, [](SavedWork& work) {
    work.trees[1].partial = wrong_result;
    work.totals[1].partial = "of another size";
  }));
  file.run();
  CHECK(file.take_launches() == all_launches);
  CHECK(file.report.resumed == 2816);
  CHECK(file.report.shares[0].elements == 2184);
  file.run();
  CHECK(file.take_launches() == 0);
}

TEST_CASE("an older file with other digests is computed again, and goes on if that agrees") {
  HalfDone file;
  file.write(test::retraced(file.bytes));
  file.run();
  CHECK(file.take_launches() == all_launches);
  CHECK(file.report.resumed == 2816);

  // The last 8 elements of a finished job are in its total alone.
  file.write(test::retraced(test::read_bytes(file.path)));
  file.run();
  CHECK(file.take_launches() >= all_launches);
  CHECK(file.report.shares[0].elements == 0);
  file.run();
  CHECK(file.take_launches() == 0);
}

TEST_CASE("it is refused at the first tree or total that differs, and the smallest comes first") {
  HalfDone file;
  const std::string sound = test::retraced(file.bytes);
  const auto launches_to_refuse = [&](const std::function<void(SavedWork&)>& change) {
    file.write(test::in_format_2(sound, change));
    CHECK_THROWS_NAMING(InvalidArgument, refusal, file.run());
    CHECK(file.is_untouched());
    return file.take_launches();
  };
  CHECK(launches_to_refuse([](SavedWork& work) { work.trees[2].partial = wrong_result; }) == 1);
  CHECK(launches_to_refuse([](SavedWork& work) { work.trees[0].partial = "short"; }) == 11);
  CHECK(launches_to_refuse([](SavedWork& work) { work.totals[1].partial = wrong_result; }) == 9);
  file.job.map.has_checks = true;
  CHECK(launches_to_refuse([](SavedWork& work) { work.trees[2].partial = wrong_result; }) == 1);
}

TEST_CASE("a file of the present format with other digests is refused before any work") {
  HalfDone file;
  using Format = detail::CheckpointFormat;
  file.write(Format::encode(Format::decode(test::retraced(file.bytes), "it")));
  CHECK_THROWS_NAMING(InvalidArgument, "is from another job: its source", file.run());
  CHECK(file.take_launches() == 0);
  CHECK(file.is_untouched());
}

TEST_CASE("a call that fails or is cancelled while it computes saved work leaves the file") {
  for (const bool is_corrected : {false, true}) {
    HalfDone file;
    file.job.map.has_checks = is_corrected;
    file.write(is_corrected ? file.bytes : test::retraced(file.bytes));
    std::stop_source stop;  // NOLINT(misc-const-correctness): only libstdc++ lets a const one stop.
    file.job.on_launch = [launches = file.launches, stop](const Device&) {
      const int number = ++*launches;
      if (number == 5) throw InvalidArgument("a fault");
      if (number == 10) stop.request_stop();
      test::pause(number == 10 ? 200 : 0);
    };
    CHECK_THROWS_NAMING(InvalidArgument, "a fault", file.run());
    CHECK(file.is_untouched());
    CHECK_THROWS_AS(file.run({.stop = stop.get_token()}), Cancelled);
    CHECK(file.is_untouched());
  }
}

TEST_CASE("a run to any tolerance stops where an unbroken one would, from an older file too") {
  const test::Scratch scratch;
  const std::string path = scratch.path("job");
  const auto source = samples(1U << 22U, Philox{3});
  const auto payoff = [](auto& rng) { return rng.uniform(); };
  const MonteCarlo<float> saved{{.checkpoint = path}};
  saved(source, payoff, {.absolute = 1e-3});
  const std::string older = test::retraced(test::read_bytes(path));
  for (const double error : {3e-3, 1e-3, 5e-4}) {
    test::write_bytes(path, older);
    const auto unbroken = MonteCarlo<float>{}(source, payoff, {.absolute = error});
    const auto resumed = saved(source, payoff, {.absolute = error});
    CHECK(resumed.count == unbroken.count);
    CHECK(test::bits(resumed.mean) == test::bits(unbroken.mean));
  }
  test::write_bytes(path, older);
  CHECK_THROWS_NAMING(InvalidArgument, refusal, saved(samples(1U << 22U, Philox{4}), payoff));
  CHECK(test::read_bytes(path) == older);
}

TEST_CASE("each pass of an older file is kept unless a correction applies to it") {
  ThreePasses call;
  test::write_bytes(call.path, call.bytes);
  CHECK(call.run() == std::array{0, 0, 0});

  const std::string spoilt =
      test::in_format_2(call.bytes, [](SavedWork& work) { work.passes[1].result = wrong_result; });
  test::write_bytes(call.path, spoilt);
  call.passes[1].job.map.has_checks = true;
  CHECK(call.run() == std::array{0, 1, 0});
  CHECK(call.report.resumed == 224);
  CHECK(call.run() == std::array{0, 0, 0});

  test::write_bytes(call.path, spoilt);
  call.passes[2].job.map.has_checks = true;
  call.passes[2].job.on_launch = [](const Device&) { throw InvalidArgument("a fault"); };
  CHECK_THROWS_NAMING(InvalidArgument, "a fault", call.run());
  CHECK(test::read_bytes(call.path) == spoilt);
}

TEST_CASE("passes with other digests are told by the first, and the others are dropped") {
  ThreePasses call;
  const std::string older = test::retraced(call.bytes);
  test::write_bytes(call.path, older);
  CHECK(call.run() == std::array{1, 1, 1});
  CHECK(call.report.resumed == 32);
  CHECK(detail::CheckpointFormat::decode(test::read_bytes(call.path), "it").passes.size() == 3);
  CHECK(call.run() == std::array{0, 0, 0});

  const std::string other =
      test::in_format_2(older, [](SavedWork& work) { work.passes[0].result = wrong_result; });
  test::write_bytes(call.path, other);
  CHECK_THROWS_NAMING(InvalidArgument, refusal, call.run());
  CHECK_THROWS_NAMING(InvalidArgument, "another job",
                      test::execute(device(), {.checkpoint = call.path}, call.passes[0].job));
  CHECK(test::read_bytes(call.path) == other);
}

TEST_CASE("a job that goes in steps is computed again in them") {
  const test::Scratch scratch;
  const SteppedCount job;
  const Partial all(job.count, '.');
  SavedWork work;
  work.job = detail::identify(job, {});
  work.trees = {{{0, 256}, all}, {{256, 128}, {}}};
  const std::string older = test::retraced(detail::CheckpointFormat::encode(work));
  CHECK(test::execute(device(), {.checkpoint = scratch.write("job", older)}, job) == all);
}

TEST_CASE("states of a fold agree as numbers, and may lack the added fields") {
  const auto three = [](auto x) { return std::array{x, x, x}; };
  auto job = detail::make_fold<float>(op::Sum{}, {}, midpoints(0.0, 1.0, 64), three);
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Partial fresh = rows_of({nan, -0.0F, 3.0F});
  CHECK(job.agrees(rows_of({std::bit_cast<float>(~0U), 0.0F, 3.0F}), fresh));
  CHECK(!job.agrees(rows_of({std::numeric_limits<float>::infinity(), 0.0F, 3.0F}), fresh));
  CHECK(!job.agrees(rows_of({nan, 0.0F, std::nextafter(3.0F, 4.0F)}), fresh));
  CHECK(!job.agrees(rows_of({nan, 3.0F}), fresh));
  job.added_fields.push_back(1);
  CHECK(job.agrees(rows_of({nan, 3.0F}), fresh));
  CHECK(!job.agrees(rows_of({nan, 4.0F}), fresh));
  CHECK(!job.agrees(rows_of({nan, 1.0F, 3.0F}), fresh));
  CHECK(!job.agrees(rows_of({nan, 3.0F}) + "more", fresh));
  CHECK(!job.agrees({}, fresh));
}

TEST_CASE("tallies agree whatever their windows and spills") {
  detail::TallyJob job(detail::Type::f64, 64, {});
  job.shape.add(2);
  const auto cells = [&](int unit, detail::Term term, std::uint64_t adds) {
    Partial bytes = detail::Cells::zeros(job.shape, {.units = {unit}});
    detail::Cells view(job.shape, bytes);
    view.plane(view.window().main)[1] = adds;
    view.spill({&term, 1});
    return bytes;
  };
  const Partial fresh = cells(0, {.value = 12, .key = 1, .exponent = 0}, 1);
  CHECK(job.agrees(cells(-500, {.value = 3, .key = 1, .exponent = 2}, 1), fresh));
  CHECK(!job.agrees(cells(-500, {.value = 3, .key = 1, .exponent = 3}, 1), fresh));
  CHECK(!job.agrees(cells(0, {.value = 12, .key = 1, .exponent = 0}, 2), fresh));
  CHECK(!job.agrees(fresh.substr(0, fresh.size() - 1), fresh));
}

TEST_CASE("a correction finds the jobs that call a function, or differentiate it") {
  const auto graph = [](auto map) {
    return std::move(detail::make_fold<float>(op::Sum{}, {}, midpoints(0.0, 1.0, 64), map).map);
  };
  const auto wave = [](auto x) { return sin(x); };
  const auto slope = [&](auto x) { return derivative(wave, x); };
  CHECK(detail::may_call(graph(wave), "sin"));
  CHECK(!detail::may_call(graph(wave), "cos"));
  CHECK(detail::may_call(graph(slope), "cos"));
  CHECK(!detail::may_differentiate(graph(wave), "sin"));
  CHECK(detail::may_differentiate(graph(slope), "sin"));
  CHECK(!detail::may_differentiate(graph(slope), "cos"));
  CHECK(detail::may_differentiate(graph([&](auto x) { return derivative(slope, x); }), "cos"));
}
