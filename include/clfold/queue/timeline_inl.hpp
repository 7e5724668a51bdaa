// The definitions for timeline.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clfold/core/files.hpp"
#include "clfold/queue/task.hpp"
#include "clfold/queue/timeline.hpp"

namespace clfold {
namespace detail {

/// `count` thousandths as a decimal number.
inline std::string thousandths(std::int64_t count) {
  return cat({count / 1000, ".", cat({1000 + count % 1000}).substr(1)});
}

inline std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 0x20) {
      append(out, {"\\u", hexadecimal(code, 4)});
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  return out + '"';
}

/// The characters in UTF-8 text.
inline std::size_t character_count(std::string_view text) {
  std::size_t count = 0;
  for (const char c : text) count += (static_cast<unsigned char>(c) & 0xC0U) == 0x80 ? 0U : 1U;
  return count;
}

}  // namespace detail

CLFOLD_FUNCTION Timeline& Timeline::add(const Event& event, std::string_view label) {
  const EventTimes times = event.times();
  const std::int64_t ended = std::max(times.ended, times.started);
  first_ = spans_.empty() ? times.started : std::min(first_, times.started);
  last_ = spans_.empty() ? ended : std::max(last_, ended);
  spans_.push_back({std::string(label.empty() ? event.name() : label),
                    event.handle() == nullptr
                        ? "host"
                        : detail::EventAccess::task(event)->driver_queue->device.name(),
                    times.started, ended});
  return *this;
}

CLFOLD_FUNCTION std::string Timeline::to_text(std::size_t columns) const {
  if (columns == 0) detail::fail<InvalidArgument>({"a timeline needs at least 1 column"});
  std::size_t widest = 0;
  for (const Span& span : spans_) {
    widest = std::max(widest, detail::character_count(span.label));
  }
  const auto column = [&](std::int64_t time) {
    const double share =
        static_cast<double>(time - first_) / static_cast<double>(last_ - first_ + 1);
    return static_cast<std::size_t>(share * static_cast<double>(columns));
  };
  std::string text;
  for (const Span& span : spans_) {
    std::string bar(columns, ' ');
    const std::size_t length = column(span.ended) - column(span.started) + 1;
    bar.replace(column(span.started), length, length, '#');
    detail::append(
        text, {span.label, std::string(widest - detail::character_count(span.label), ' '), " |",
               bar, "| ", detail::thousandths((span.started - first_) / 1000), " to ",
               detail::thousandths((span.ended - first_) / 1000), " ms\n"});
  }
  return text;
}

CLFOLD_FUNCTION std::string Timeline::to_chrome_trace() const {
  std::string text;
  std::vector<Span> rows;  // The latest span of each.
  for (const Span& span : spans_) {
    std::size_t row = 0;
    while (row < rows.size() && (rows[row].place != span.place || rows[row].ended > span.started)) {
      ++row;
    }
    if (row == rows.size()) {
      rows.emplace_back();
      detail::append(
          text, {text.empty() ? "\n" : ",\n", R"({"ph":"M","name":"thread_name","pid":1,"tid":)",
                 row + 1, R"(,"args":{"name":)", detail::json_string(span.place), "}}"});
    }
    rows[row] = span;
    detail::append(
        text, {",\n", R"({"ph":"X","name":)", detail::json_string(span.label), R"(,"pid":1,"tid":)",
               row + 1, R"(,"ts":)", detail::thousandths(span.started - first_), R"(,"dur":)",
               detail::thousandths(span.ended - span.started), "}"});
  }
  return detail::cat({R"({"traceEvents":[)", text, "\n]}\n"});
}

CLFOLD_FUNCTION void Timeline::save_chrome_trace(const std::string& path) const {
  if (const int error = detail::write_file_atomically(path, to_chrome_trace()); error != 0) {
    detail::fail<InvalidArgument>({"cannot write \"", path, "\": ", detail::error_text(error)});
  }
}

}  // namespace clfold
