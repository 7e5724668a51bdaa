// Saving a call's work, and taking it up again.
#include "support/test.hpp"

#include <clfold/checkpoint/identity.hpp>

#include <clfold/checkpoint/format.hpp>

#include <stop_token>

#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
using test::bits;
using test::ScriptedJob;
using Format = detail::CheckpointFormat;

namespace {

constexpr auto curve = [](auto x) { return 4 / (1 + (x * x)); };

/// The job of the sample file, which holds elements 0 to 1535 and 2048 to 2111.
template <int N = auto_width>
float sample_job(const Options& options, const Target& target = {}) {
  return Sum<float, N>{target, options}(midpoints(0.0, 1.0, 5000), curve);
}

std::string sample() { return test::read_bytes(CLFOLD_TEST_DATA "/version1.checkpoint"); }

std::string resealed(std::string bytes, const std::string& old, const std::string& replacement) {
  bytes.resize(bytes.size() - 16);
  return detail::seal(bytes.replace(bytes.find(old), old.size(), replacement));
}

std::uint64_t digest_of(const auto& source, auto map) {
  return detail::identify(detail::make_fold<float>(op::Sum{}, {.width = 1}, source, map),
                          {device()})
      .map;
}

}  // namespace

TEST_CASE("the sample of version 1 resumes, at another width and on other devices") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  const float unbroken = sample_job({});
  Report report;
  CHECK(bits(sample_job<2>({.report = &report, .checkpoint = scratch.write("a", sample())})) ==
        bits(unbroken));
  CHECK(report.resumed == 1600);
  CHECK(report.shares[0].elements == 3400);
  CHECK(bits(sample_job({.checkpoint = scratch.write("b", sample())}, test::twins(2))) ==
        bits(unbroken));

  // The file of a finished job gives the answer at once.
  CHECK(bits(sample_job({.report = &report, .checkpoint = scratch.path("a")})) == bits(unbroken));
  CHECK(report.shares[0].elements == 0);
  CHECK(test::files_in(scratch.path("")).size() == 2);
}

TEST_CASE("a checkpoint behind a symbolic link is written where the link leads") {
  const test::Scratch scratch;
  std::filesystem::create_symlink("durable", scratch.path("link"));
  const float sum = sample_job({.checkpoint = scratch.path("link")});
  CHECK(std::filesystem::is_symlink(scratch.path("link")));
  Report report;
  CHECK(sample_job({.report = &report, .checkpoint = scratch.path("durable")}) == sum);
  CHECK(report.resumed == 5000);
}

TEST_CASE("a call that is cancelled or fails keeps all it had done") {
  const test::Scratch scratch;
  ScriptedJob job(20'001);
  const auto launches = std::make_shared<int>();
  std::stop_source stop;  // NOLINT(misc-const-correctness): only libstdc++ lets a const one stop.
  job.on_launch = [launches, stop](const Device&) {
    if (++*launches == 10) throw DeviceError("it overheated");
    if (*launches == 30) stop.request_stop();
    test::pause(*launches == 30 ? 200 : 0);
  };
  Report report;
  Options options{
      .stop = stop.get_token(), .report = &report, .checkpoint = {scratch.path("job"), 3600}};
  CHECK_THROWS_AS(test::execute(device(), options, job), DeviceError);
  CHECK_THROWS_AS(test::execute(device(), options, job), Cancelled);
  CHECK(report.resumed == 9 * 256);
  options.stop = {};
  CHECK(test::execute(device(), options, job) == ScriptedJob::expected({0, job.count}));
  CHECK(report.resumed > 9 * 256);
}

TEST_CASE("a run to any tolerance stops where an unbroken one would") {
  const test::Scratch scratch;
  const auto source = samples(1U << 22U, Philox{3});
  const auto payoff = [](auto& rng) { return rng.uniform(); };
  const MonteCarlo<float> saved{{.checkpoint = scratch.path("job")}};
  for (const double error : {1e-3, 3e-4, 3e-3}) {
    const auto unbroken = MonteCarlo<float>{}(source, payoff, {.absolute = error});
    const auto resumed = saved(source, payoff, {.absolute = error});
    CHECK(resumed.count == unbroken.count);
    CHECK(bits(resumed.mean) == bits(unbroken.mean));
  }
  CHECK(bits(saved(source, payoff).mean) == bits(MonteCarlo<float>{}(source, payoff).mean));
  CHECK_THROWS_NAMING(InvalidArgument, "without a tolerance",
                      saved(source, payoff, {.absolute = 1e-5}));
}

TEST_CASE("exact sums and histograms are saved too") {
  const test::Scratch scratch;
  const auto grid = midpoints(0.0, 4.0, 4096);
  Report report;
  for (const std::uint64_t resumed : {0U, 4096U}) {
    CHECK(ExactSum<float>{{.report = &report, .checkpoint = scratch.path("sum")}}(grid) == 8192);
    CHECK(report.resumed == resumed);
    const Histogram<float> histogram{{.report = &report, .checkpoint = scratch.path("bins")}};
    CHECK(histogram(grid, {2, 0, 4}).bins == std::vector<std::uint64_t>{2048, 2048});
    CHECK(report.resumed == resumed);
  }
}

TEST_CASE("the file of another job is refused by name and left as it was") {
  const test::Scratch scratch;
  const std::string path = scratch.write("job", sample());
  const Options options{.checkpoint = path};
  const auto grid = midpoints(0.0, 1.0, 5000);
  CHECK_THROWS_NAMING(InvalidArgument, path, Sum<float>{options}(grid));
  CHECK_THROWS_NAMING(InvalidArgument, "float, not double", Sum<double>{options}(grid, curve));
  CHECK_THROWS_NAMING(InvalidArgument, "5000 elements, not 5001",
                      Sum<float>{options}(midpoints(0.0, 1.0, 5001), curve));
  CHECK_THROWS_NAMING(InvalidArgument, "operation", Max<float>{options}(grid, curve));
  CHECK_THROWS_NAMING(InvalidArgument, "source, map",
                      Sum<float>{options}(midpoints(0.0, 2.0, 5000), curve));
  CHECK(test::read_bytes(path) == sample());
}

TEST_CASE("a job is told by what it computes") {
  const auto grid = midpoints(0.0, 1.0, 100);
  const auto look_up = [](float last) {
    return [table = Table(std::vector<float>{1, last})](auto i) { return table[i]; };
  };
  const auto repeat = [](int steps) {
    return [=](auto x) { return loop(steps, x, [](auto, auto y) { return y * y; }); };
  };
  const auto uniform = [](auto& rng) { return rng.uniform(); };
  std::vector digests{digest_of(grid, [](auto x) { return x * 2; }),
                      digest_of(grid, [](auto x) { return x * 3; }),
                      digest_of(grid, [](auto x) { return x + 2; }),
                      digest_of(grid, [](auto x) { return x - 2; }),
                      digest_of(grid, [](auto x) { return 2 - x; }),
                      digest_of(grid, [](auto x) { return exp(x); }),
                      digest_of(grid, [](auto x) { return log(x); }),
                      digest_of(grid, repeat(2)),
                      digest_of(grid, repeat(3)),
                      digest_of(grid, opencl("x * k").with("k", 1.0F)),
                      digest_of(grid, opencl("x * k").with("k", 2.0F)),
                      digest_of(grid, opencl("x + k").with("k", 2.0F)),
                      digest_of(indices(100), look_up(2)),
                      digest_of(indices(100), look_up(3)),
                      digest_of(samples(100, Philox{1}), uniform),
                      digest_of(samples(100, Philox{2}), uniform),
                      digest_of(samples(100, Threefry{1}), uniform),
                      digest_of(samples(1, 101, Philox{1}), uniform)};
  std::ranges::sort(digests);
  CHECK(std::ranges::adjacent_find(digests) == digests.end());

  const Buffer<float> buffer{std::vector<float>{1, 2}};
  CHECK(digest_of(indices(100), [&](auto i) { return buffer[i]; }) ==
        digest_of(indices(100), look_up(2)));
  const auto reordered = [](auto x) {
    [[maybe_unused]] const auto unused = x * 7;
    const auto right = x - constant(2);
    return (x + 1) * right;
  };
  CHECK(digest_of(grid, reordered) == digest_of(grid, [](auto x) { return (x + 1) * (x - 2); }));
}

TEST_CASE("loops that share nothing may be traced in either order") {
  const auto grid = midpoints(0.0, 1.0, 100);
  const auto both = [](bool forwards, bool crossed) {
    return [=](auto x) {
      return loop(2, x, [=](auto, auto y) {
        const auto shrink = [&] { return loop(3, y, [](auto, auto z) { return z * 0.5; }); };
        const auto grow = [&] {
          return loop(4, std::array{y, y}, [&](auto, auto z) {
            return std::array{z[crossed ? 1 : 0] + 1, z[crossed ? 0 : 1] * 2};
          })[0];
        };
        const auto first = forwards ? shrink() : grow();
        const auto second = forwards ? grow() : shrink();
        return forwards ? first - second : second - first;
      });
    };
  };
  CHECK(digest_of(grid, both(true, false)) == digest_of(grid, both(false, false)));
  CHECK(digest_of(grid, both(true, false)) != digest_of(grid, both(true, true)));
}

TEST_CASE("loops that draw may not") {
  const auto drawing = [](bool forwards) {
    return [=](auto& rng) {
      const auto sum = [&](int steps) {
        return loop(steps, 0.F, [&](auto, auto y) { return y + rng.uniform(); });
      };
      const auto first = sum(forwards ? 3 : 4);
      const auto second = sum(forwards ? 4 : 3);
      return forwards ? first - second : second - first;
    };
  };
  CHECK(digest_of(samples(100, Philox{}), drawing(true)) !=
        digest_of(samples(100, Philox{}), drawing(false)));
}

TEST_CASE("a file that has passed through Windows or an editor resumes") {
  if (!test::may_share_floats()) return;
  const test::Scratch scratch;
  std::string bytes = "\xEF\xBB\xBF";
  for (const char byte : sample() + "\n") bytes += byte == '\n' ? "\r\n" : std::string(1, byte);
  Report report;
  CHECK(bits(sample_job({.report = &report, .checkpoint = scratch.write("a", bytes)})) ==
        bits(sample_job({})));
  CHECK(report.resumed == 1600);
}

TEST_CASE("a save keeps the file's permissions") {
  const test::Scratch scratch;
  const std::string path = scratch.write("a", sample());
  const auto mode = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(path, mode);
  sample_job({.checkpoint = path});
  CHECK(test::read_bytes(path) != sample());
  CHECK(std::filesystem::status(path).permissions() == mode);
}

TEST_CASE("a second call on a file that is in use is refused, and a dead one's lock is not") {
  const test::Scratch scratch;
  const std::string path = scratch.path("a");
  scratch.write("a.lock", "");
  int tries = 0;
  const auto intrude = [&](const Progress& progress) {
    if (progress.done != 0) return;
    ++tries;
    CHECK_THROWS_NAMING(InvalidArgument, "in use", sample_job({.checkpoint = path}));
  };
  CHECK(bits(sample_job({.progress = intrude, .checkpoint = path})) == bits(sample_job({})));
  CHECK(tries > 0);
  CHECK(test::files_in(scratch.path("")).size() == 1);
}

TEST_CASE("a histogram's file holds one set of counts, however its pieces lie") {
  const test::Scratch scratch;
  const std::uint64_t count = (1U << 28U) + 5;
  const auto run = [&](const Options& options) {
    return Histogram<float>{test::twins(2), options}(
        indices(count), [](auto i) { return i & 4095; }, {4096, 0, 4096});
  };
  if (!test::may_share_floats()) return;
  const auto interrupt = [](const Progress& progress) {
    if (progress.done != 0) throw Cancelled("enough");
  };
  CHECK_THROWS_AS(run({.progress = interrupt, .checkpoint = scratch.path("a")}), Cancelled);
  std::vector<std::uint64_t> expected(4096, count / 4096);
  for (std::size_t bin = 0; bin < 5; ++bin) ++expected[bin];
  for (int round = 0; round < 2; ++round) {
    CHECK(test::read_bytes(scratch.path("a")).size() < 16 * 4099 + 2000);
    Report report;
    CHECK((run({.report = &report, .checkpoint = scratch.path("a")}).bins == expected));
    CHECK(report.resumed >= (round == 0 ? 1 : count));
  }
}

TEST_CASE("a file that is cut anywhere, or has any byte changed, is refused") {
  const std::string whole = Format::encode(Format::decode(sample(), "it"));
  CHECK(Format::encode(Format::decode(whole, "it")) == whole);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CHECK_THROWS_NAMING(InvalidArgument, "\"it\"", Format::decode(whole.substr(0, at), "it"));
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
    CHECK_THROWS_NAMING(InvalidArgument, "\"it\"", Format::decode(changed, "it"));
  }
}

TEST_CASE("a damaged or newer file is refused by name and left as it was") {
  const test::Scratch scratch;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is damaged"},
      {sample().substr(0, 300), "checksum"},
      {resealed(sample(), "checkpoint 1", "checkpoint 99"), "newer version 99"},
      {resealed(sample(), "tree 1024 512", "tree 512 512"), "out of place"},
      {resealed(sample(), "tree 2048 64", "tree 2080 64"), "out of place"},
      {resealed(sample(), "tree 2048 64", "tree 2048 8"), "inside a row"},
      {resealed(sample(), "tree 2048 64", "tree 4992 64"), "outside the job"},
      {resealed(sample(), "tree 2048 64", "tree 99999999999999999999 64"), "too large"},
      {resealed(sample(), "tree 2048 64 ", "tree 2048 64 00"), "another size"},
      {resealed(sample(), "tree 2048", "bush 2048"), "unknown kind"}};
  for (const auto& damage : cases) {
    const std::string path = scratch.write("job", damage.first);
    CHECK_THROWS_NAMING(InvalidArgument, damage.second, sample_job({.checkpoint = path}));
    CHECK_THROWS_NAMING(InvalidArgument, path, sample_job({.checkpoint = path}));
    CHECK(test::read_bytes(path) == damage.first);
  }
}

TEST_CASE("a checkpoint that cannot work fails before any work is done") {
  const test::Scratch scratch;
  ScriptedJob job(1000);
  job.on_build = [](const Device&) { throw DeviceError("work began"); };
  CHECK_THROWS_NAMING(InvalidArgument, "cannot write",
                      test::execute(device(), {.checkpoint = scratch.path("no/folder")}, job));
  CHECK_THROWS_NAMING(InvalidArgument, "cannot read",
                      test::execute(device(), {.checkpoint = scratch.path("")}, job));
  const Options options{.checkpoint = scratch.path("job")};
  CHECK_THROWS_NAMING(InvalidArgument, "generated source",
                      Sum<float>{options}(std::vector<float>(9)));
  CHECK_THROWS_NAMING(InvalidArgument, "one result", Sum<float>{options}.rows(indices(64), 8));
  CHECK_THROWS_NAMING(InvalidArgument, "interval", Checkpoint("job", -1));
  CHECK(test::files_in(scratch.path("")).empty());
}
