#include "support/test.hpp"

#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "clfold/runtime/program.hpp"
#include "support/scratch.hpp"
#include "support/teams.hpp"

using namespace clfold;
namespace fs = std::filesystem;

namespace {

/// The default device as a new process finds it: with no program in memory. It stores binaries,
/// which PoCL is otherwise spared.
Device fresh_device() {
  const Device fresh = Device::adopt(device().context(), device().id());
  detail::DeviceAccess::state(fresh).quirks.slow_binaries = false;
  return fresh;
}

KernelSource answer_source() { return "kernel void answer(global int* out) { *out = 42; }"; }

struct Outcome {
  int value;
  bool loaded;
  bool operator==(const Outcome&) const = default;
};

Outcome run(const KernelSource& source, const Device& on = fresh_device()) {
  const Buffer<int> out(on, 1);
  Kernel<int>(on, source)(single_task, out);
  return {out.to_vector()[0], on.programs_loaded() == 1};
}

struct Cache {
  test::Scratch scratch;
  std::string folder = scratch.path("new/cache");
  test::Variable variable{"CLFOLD_CACHE_DIR", folder};
};

}  // namespace

TEST_CASE("the checksum is FNV-1a") {
  CHECK(detail::checksum("") == 0xcbf29ce484222325);
  CHECK(detail::checksum("foobar") == 0x85944171f73967e8);
}

TEST_CASE("no truncation, flipped bit or other key gets through an entry") {
  const std::string entry = detail::encode_cache_entry("key", "binary");
  REQUIRE(detail::decode_cache_entry(entry, "key") == "binary");
  CHECK(detail::decode_cache_entry(entry, "kez").empty());
  for (std::size_t bit = 0; bit < 8 * entry.size(); ++bit) {
    std::string damaged = entry;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    REQUIRE(detail::decode_cache_entry(damaged, "key").empty());
    REQUIRE(detail::decode_cache_entry(entry.substr(0, bit / 8), "key").empty());
  }
}

TEST_CASE_FIXTURE(Cache, "a reduction is loaded the second time, and rebuilt once it is damaged") {
  const auto loads = [](const Device& on) {
    CHECK(Sum<std::uint64_t>{on}(indices(1001)) == 500500);
    return on.programs_loaded() == on.programs_built();
  };
  // On PoCL, a twin calls its kernels directly.
  const auto twin = [] { return test::twins(1)[0]; };
  CHECK_FALSE(loads(twin()));
  CHECK(loads(twin()));
  for (const std::string& path : test::files_in(folder))
    test::write_bytes(path, test::read_bytes(path).substr(0, 20'000));
  CHECK_FALSE(loads(twin()));
  CHECK(loads(twin()));
}

TEST_CASE_FIXTURE(Cache, "sub-devices share an entry") {
  const Device whole = devices().back();
  if (whole.info().max_sub_devices < 2) {
    test::skip("no device can be split");
    return;
  }
  const std::vector<Device> parts = whole.split(2);
  for (const Device& part : parts) detail::DeviceAccess::state(part).quirks.slow_binaries = false;
  CHECK(run(answer_source(), parts[0]) == Outcome{42, false});
  CHECK(run(answer_source(), parts[1]) == Outcome{42, true});
}

TEST_CASE_FIXTURE(Cache, "a damaged entry is rebuilt and replaced") {
  CHECK(run(answer_source()) == Outcome{42, false});
  const std::string path = test::files_in(folder).at(0);
  const std::string good = test::read_bytes(path);
  std::string flipped = good;
  flipped[good.size() - 100] ^= 4;
  for (const std::string& damaged : {good.substr(0, good.size() / 2), std::string(), flipped}) {
    test::write_bytes(path, damaged);
    CHECK(run(answer_source()) == Outcome{42, false});
    CHECK(run(answer_source()) == Outcome{42, true});
  }
}

TEST_CASE_FIXTURE(Cache, "a changed include, define, option or driver is rebuilt") {
  scratch.write("term.h", "1");
  const auto source = [&](int base) {
    const char* text = "kernel void k(global int* out) { *out = BASE +\n#include \"term.h\"\n; }";
    return KernelSource::from_file(scratch.write("k.cl", text)).define("BASE", base);
  };
  CHECK(run(source(10)) == Outcome{11, false});
  CHECK(run(source(10)) == Outcome{11, true});
  scratch.write("term.h", "2");
  CHECK(run(source(10)) == Outcome{12, false});
  CHECK(run(source(20)) == Outcome{22, false});
  CHECK(run(source(20).option("-cl-mad-enable")) == Outcome{22, false});
  const Device upgraded = fresh_device();
  detail::DeviceAccess::state(upgraded).info.driver_version += ".1";
  CHECK(run(source(20), upgraded) == Outcome{22, false});
  CHECK(detail::reads_other_files({"x\n # include <a.h>", ""}));
  CHECK_FALSE(detail::reads_other_files({"// We include nothing.", ""}));
}

TEST_CASE_FIXTURE(Cache, "a loaded kernel still checks its arguments, and queues store too") {
  const Buffer<int> out(device(), 1);
  const Device first = fresh_device();
  Kernel<int>(first, answer_source()).enqueue(Queue(first), single_task, out).wait();
  const Device second = fresh_device();
  const Kernel<int> loaded(second, answer_source());
  CHECK(second.programs_loaded() == 1);
  CHECK_THROWS_NAMING(InvalidArgument, "a Buffer of float", loaded(1, Buffer<float>(second, 1)));
}

TEST_CASE_FIXTURE(Cache, "the cache follows the environment, and a bad folder costs only time") {
  const test::Variable base("XDG_CACHE_HOME", scratch.path("base"));
  for (const std::string& place : {std::string("off"), scratch.write("file", "") + "/below"}) {
    const test::Variable moved("CLFOLD_CACHE_DIR", place);
    CHECK(run(answer_source()) == Outcome{42, false});
    CHECK(run(answer_source()) == Outcome{42, false});
  }
  CHECK_FALSE(fs::exists(scratch.path("base")));
  const test::Variable unset("CLFOLD_CACHE_DIR", "");
  const test::Variable dump("CLFOLD_DUMP_DIR", scratch.path("dump/here"));
  run(answer_source());
  CHECK(test::files_in(scratch.path("base/clfold")).size() == 1);
  CHECK(test::read_bytes(test::files_in(scratch.path("dump/here")).at(0)).ends_with("42; }\n"));
  const test::Variable limit("CLFOLD_CACHE_MIB", "1G");
  CHECK_THROWS_NAMING(InvalidArgument, "CLFOLD_CACHE_MIB is \"1G\"", run(answer_source()));
}

TEST_CASE_FIXTURE(Cache, "a full disk leaves the old file and nothing else") {
  const std::string path = scratch.write("full/file", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const int error = detail::write_file_atomically(path, std::string(200, 'x'));
  detail::CacheEntry{scratch.path("full"), "key", 1000}.store(std::string(200, 'x'));
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK(error == EFBIG);
  CHECK(test::files_in(scratch.path("full")).size() == 1);
  CHECK(test::read_bytes(path) == "old");
  CHECK(detail::write_file_atomically(path, "new", detail::Sync::yes) == 0);
  CHECK(test::read_bytes(path) == "new");
}

TEST_CASE_FIXTURE(Cache, "the entries longest unused make room, and other files stay") {
  const std::string foreign = scratch.write("new/cache/notes.txt", std::string(5000, 'x'));
  const auto entry = [&](const char* key) { return detail::CacheEntry{folder, key, 2500}; };
  const std::string binary(1000, 'b');
  int hours = 3;
  for (const char* key : {"used", "unused"}) {
    entry(key).store(binary);
    fs::last_write_time(entry(key).path(),
                        fs::file_time_type::clock::now() - std::chrono::hours(hours--));
  }
  CHECK(entry("used").load() == binary);
  entry("new").store(binary);
  entry("huge").store(std::string(3000, 'b'));
  CHECK(entry("used").load() == binary);
  CHECK(entry("new").load() == binary);
  CHECK(test::files_in(folder).size() == 3);
  CHECK(fs::exists(foreign));
}

TEST_CASE("racer" * doctest::skip()) { CHECK(run(answer_source()).value == 42); }

TEST_CASE_FIXTURE(Cache, "eight processes on one empty cache") {
  const test::Variable program("RACER", fs::read_symlink("/proc/self/exe").string());
  std::array<int, 8> statuses{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(statuses.size());
    for (int& status : statuses) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's is safe.
      threads.emplace_back(
          // NOLINTNEXTLINE(*-mt-unsafe, *-command-processor): glibc's is safe; racing is the point.
          [&] { status = std::system(R"("$RACER" --no-skip -tc=racer --minimal)"); });
    }
  }
  CHECK(statuses == std::array<int, 8>{});
  // Choosing the default device may have left the verdict of its self-test.
  const auto is_no_verdict = [](const std::string& path) {
    return !detail::contains(test::read_bytes(path), "known_answers");
  };
  CHECK(std::ranges::count_if(test::files_in(folder), is_no_verdict) == 1);
  CHECK(run(answer_source()) == Outcome{42, true});
}
