// Tests a parallel random generator: a built-in one, or a kernel in a .cl file.
#include <algorithm>
#include <cinttypes>
#include <filesystem>

#include <future>
#include <map>
#include <optional>

#include "support/example.hpp"

using namespace clfold;

namespace {

struct Request {
  std::string where;
  std::string generator;
  Streams streams;
  std::int64_t seed1 = 0;
  std::int64_t seed2 = 0;
  std::string type = "ulong";
  bool raw = false;
  std::optional<std::uint64_t> stream;
};

struct Outcome {
  BitTest bits;
  std::optional<ByteTest> bytes{};
  double start = 0;
  double end = 0;
};

/// Calls `use` with the built-in generator that the request names.
template <class Use>
auto with_generator(const Request& request, const Use& use) {
  const std::uint64_t seed = static_cast<std::uint64_t>(request.seed1) +
                             (static_cast<std::uint64_t>(request.seed2) << 32U);
  if (request.generator == "philox") return use(Philox{seed});
  if (request.generator == "threefry") return use(Threefry{seed});
  if (request.generator == "mwc") return use(Mwc{seed});
  if (request.generator == "sequential") return use(Sequential{});
  throw InvalidArgument("\"" + request.generator + "\" is not philox, threefry, mwc or sequential" +
                        (request.raw ? "" : ", and not a .cl file"));
}

/// The file's only kernel, or else the one that is named after it.
template <class T>
Kernel<T> kernel_in(const std::filesystem::path& file, const Device& on) {
  const KernelSource source = KernelSource::from_file(file.string());
  try {
    return Kernel<T>(on, source);
  } catch (const InvalidArgument&) {
    return Kernel<T>(on, source, file.stem().string());
  }
}

template <class T>
BitTest test_file(const Request& request, const Device& on) {
  return test_bits(kernel_in<T>(request.generator, on), request.streams, request.seed1,
                   request.seed2);
}

struct CountType {
  int digits;
  BitTest (*test_file)(const Request&, const Device&);
};

template <class T>
constexpr CountType count_type{std::numeric_limits<T>::digits, test_file<T>};

const std::map<std::string, CountType> count_types{
    {"char", count_type<std::int8_t>},   {"uchar", count_type<std::uint8_t>},
    {"short", count_type<std::int16_t>}, {"ushort", count_type<std::uint16_t>},
    {"int", count_type<std::int32_t>},   {"uint", count_type<std::uint32_t>},
    {"long", count_type<std::int64_t>},  {"ulong", count_type<std::uint64_t>},
    {"float", count_type<float>},        {"double", count_type<double>}};

Outcome test_on(const Request& request, const Device& on) {
  const CountType& type = count_types.at(request.type);
  if (request.streams.words >> std::max(type.digits - 5, 0) != 0) {
    throw InvalidArgument(request.type + " is too narrow to count the bits of " +
                          std::to_string(request.streams.words) + " words");
  }
  if (CLI::ignore_case(request.generator).ends_with(".cl")) return {type.test_file(request, on)};
  return with_generator(request, [&](const auto& generator) {
    return Outcome{test_bits(generator, request.streams, on),
                   test_bytes(generator, request.streams, on)};
  });
}

std::vector<Device> chosen_devices(const std::string& where) {
  if (where != "both") return {device(where)};
  const std::vector<Device> all = devices();
  if (std::ranges::none_of(all, &Device::is_cpu))
    std::puts("There is no CPU device; using the rest.");
  if (std::ranges::none_of(all, &Device::is_gpu))
    std::puts("There is no GPU device; using the rest.");
  return all;
}

int write_raw(const Request& request) {
  const Streams streams{request.stream ? 1 : request.streams.count, request.streams.words};
  std::string bytes;
  const auto flush = [&] {
    const std::string full = std::exchange(bytes, {});
    return std::fwrite(full.data(), 1, full.size(), stdout) == full.size();
  };
  with_generator(request, [&](const auto& generator) {
    for_each_word(generator, streams, request.stream.value_or(0), [&](std::uint32_t word) {
      for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
      return bytes.size() < 65536 || flush();
    });
  });
  if (!flush() || std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("cannot write the words");
  return 0;
}

void print(const Outcome& outcome) {
  const BitTest& bits = outcome.bits;
  std::printf("least entropy       %.6f bits per bit\n", bits.least_entropy);
  std::printf("least mean          %.6f\n", bits.least_mean);
  std::printf("compression saves   %.4f%%\n", bits.compression);
  std::printf("spread of counts    %.4f of the expected\n", bits.spread);
  if (!outcome.bytes) return;
  const ByteTest& bytes = *outcome.bytes;
  std::printf("over %" PRIu64 " interleaved bytes:\n", bytes.bytes);
  std::printf("byte entropy        %.6f bits per byte\n", bytes.entropy);
  std::printf("chi-square          %.2f, p = %.4f\n", bytes.chi_square, bytes.chi_square_p);
  std::printf("byte mean           %.4f\n", bytes.mean);
  std::printf("Monte Carlo pi      %.9f\n", bytes.pi);
  std::printf("serial correlation  %.6f\n", bytes.serial_correlation);
  if (bits.ones.size() > 1) std::printf("stream correlation  %.6f\n", bytes.stream_correlation);
}

int run_test(const Request& request) {
  const std::vector<Device> all = chosen_devices(request.where);
  const auto origin = std::chrono::steady_clock::now();
  const auto now = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - origin).count();
  };
  std::vector<std::future<Outcome>> running;
  running.reserve(all.size());
  for (const Device& on : all) {
    running.push_back(std::async(std::launch::async, [&] {
      const double start = now();
      Outcome outcome = test_on(request, on);
      outcome.start = start;
      outcome.end = now();
      return outcome;
    }));
  }
  std::vector<Outcome> outcomes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    outcomes.push_back(running[i].get());
    std::printf("%s: start %.3f s, end %.3f s\n", all[i].name().c_str(), outcomes[i].start,
                outcomes[i].end);
  }
  const Outcome& first = outcomes.front();
  print(first);
  std::string failure =
      first.bytes && first.bytes->verdict == Verdict::fail ? first.bytes->reason : "";
  if (first.bits.verdict == Verdict::fail) failure = first.bits.reason;
  for (const Outcome& outcome : outcomes) {
    if (outcome.bits.ones != first.bits.ones) failure = "the devices disagree on the counts";
  }
  if (failure.empty() && first.bits.verdict == Verdict::too_short)
    throw InvalidArgument(first.bits.reason);
  std::puts(failure.empty() ? "PASS" : ("FAIL: " + failure).c_str());
  return failure.empty() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{
      "Tests a parallel random generator. Exit status: 0 for PASS, 1 for FAIL, 2 for a bad call."};
  Request request;
  app.add_option("DEVICES", request.where)
      ->required()
      ->check(CLI::IsMember({"cpu", "gpu", "both"}));
  app.add_option("GENERATOR", request.generator, "philox, threefry, mwc, sequential or a .cl file")
      ->required();
  example::add_count(app, "STREAMS", request.streams.count, "Streams to test");
  app.add_option("SEED1", request.seed1, "For a built-in generator, the seed's low word")
      ->required();
  app.add_option("SEED2", request.seed2, "And its high word")->required();
  example::add_count(app, "ITERATIONS", request.streams.words, "32-bit words in each stream");
  for (const char* count : {"STREAMS", "ITERATIONS"})
    app.get_option(count)->required()->default_str("");
  app.add_option("--type", request.type, "The kernel's TYPE1, which holds a count")
      ->check(CLI::IsMember(count_types))
      ->capture_default_str();
  auto* raw =
      app.add_flag("--raw", request.raw, "Write the interleaved words, as for dieharder -g 200");
  app.add_option("--stream", request.stream, "Write this stream alone")->needs(raw);
  return example::run(app, argc, argv, [&] {
    try {
      return request.raw ? write_raw(request) : run_test(request);
    } catch (const Error& error) {
      throw InvalidArgument(error.what());  // Status 1 is kept for a generator that fails.
    }
  });
}
