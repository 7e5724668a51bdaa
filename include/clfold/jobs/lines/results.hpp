// Takes the records of lines into a vector or a buffer.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "clfold/core/memory.hpp"
#include "clfold/jobs/destination.hpp"
#include "clfold/jobs/fold/fold.hpp"
#include "clfold/jobs/lines/job.hpp"

namespace clfold::detail {

template <class Job>
class LinesToVector final : public LineOutput {
  using Result = typename Job::Result;
  static constexpr bool is_assignable = std::default_initializable<Result> && std::movable<Result>;
  using Held = std::conditional_t<is_assignable, Result, std::optional<Result>>;

 public:
  LinesToVector(const Job& job, const Partition& partition) : job_(job), partition_(partition) {
    require_memory(partition.lines, sizeof(Held), "results");
    all_ = std::vector<Held>(partition.lines);
  }

  void take(std::uint64_t first, std::uint64_t count, const char* records) override {
    const Recorder suspended(nullptr);
    const std::size_t bytes = job_.record.bytes;
    for (std::uint64_t line = first; line < first + count; ++line, records += bytes) {
      put(line, result_of(records, partition_.length(line)));
    }
  }

  /// For a source without elements.
  void take_empty_lines() {
    for (std::uint64_t line = 0; line < partition_.lines; ++line) put(line, job_.empty());
  }

  std::vector<Result> results() {
    if constexpr (is_assignable) {
      return std::move(all_);
    } else {
      std::vector<Result> plain;
      plain.reserve(all_.size());
      for (std::optional<Result>& result : all_) plain.push_back(std::move(*result));
      return plain;
    }
  }

 private:
  [[nodiscard]] Result result_of(const char* record, std::uint64_t length) const {
    if (length == 0) return job_.empty();
    const std::size_t* offset = job_.record.offsets.data();
    decltype(numbers_of(typename Job::State{})) numbers{};
    for_each_leaf(
        [&](auto& field) {
          std::memcpy(&field, record + *offset++, sizeof field);
          field = with_quiet_nan(field);
        },
        numbers);
    return job_.finished(numbers, length);
  }

  void put(std::uint64_t line, Result result) {
    if constexpr (is_assignable) {
      all_[line] = std::move(result);
    } else {
      all_[line].emplace(std::move(result));
    }
  }

  const Job& job_;
  const Partition& partition_;
  std::vector<Held> all_;
};

/// For an operation whose states of `T` are its results.
template <class T, class Result>
class LinesToBuffer final : public LineOutput {
 public:
  LinesToBuffer(const Buffer<Result>& buffer, T empty) : buffer_(buffer) {
    direct = {buffer.device(), memory_of(buffer), buffer.offset() * sizeof(Result), to_bits(empty)};
  }

  void take(std::uint64_t first, std::uint64_t count, const char* records) override {
    if (count == 0) return;
    std::vector<T> numbers(count * sizeof(Result) / sizeof(T));
    std::memcpy(numbers.data(), records, count * sizeof(Result));
    for (T& number : numbers) number = with_quiet_nan(number);
    BufferAccess::raw(buffer_.slice(first, count)).write(numbers.data());
  }

 private:
  const Buffer<Result>& buffer_;
};

}  // namespace clfold::detail
