// The tile primitives that load one member from each of several records.
#pragma once

#include <algorithm>
#include <bit>
#include <string>

#include "clfold/codegen/expression_writer.hpp"
#include "clfold/codegen/layout.hpp"
#include "clfold/ir/passes.hpp"

CLFOLD_BEGIN_COLD

/// Writes the function that one `Code::load` of an array of records calls.
class RecordLoad {
 public:
  /// The functions for all loads of array `index`.
  static std::string all(const Graph& map, const Layout& layout, std::size_t index) {
    std::string functions;
    const std::string live = live_nodes(map);
    // The first one prefetches for all, so it must be one that is used.
    for (const bool used : {true, false}) {
      for (std::size_t i = 0; i < live.size(); ++i) {
        const Node& node = map.nodes[i];
        if (node.code != Code::load || node.data != index || (live[i] != '\0') != used) continue;
        const RecordLoad load(map, layout, node);
        if (!contains(functions, cat({load.name_, "("})))
          functions += load.function(functions.empty());
      }
    }
    if (map.arrays[index].is_sparse) return functions;
    return cat({"#define stride", index, " ", map.arrays[index].stride, "\n", functions});
  }

 private:
  RecordLoad(const Graph& map, const Layout& layout, const Node& load)
      : for_cpu_(layout.dialect == Dialect::cpu),
        array_(map.arrays[load.data]),
        type_(load.type),
        lanes_(std::min(layout.width, 16U)),
        member_(map[load.a].data),
        name_(record_load_name(load.data, vector(lanes_), member_)) {}

  static constexpr const char* text =
      R"(CLFOLD_INLINE $vector $name(__global const $unit* array, const ulong stride,
    const ulong at, const ulong last, const int access) {
#define MEMBER(k) $read((__global const uchar*)(array + (access == EDGE ? min(at + k, last) : at + k) * stride) + $member))
  $quickly
  return ($vector)($members);
#undef MEMBER
}

)";

  [[nodiscard]] std::string vector(std::uint64_t lanes) const {
    return vector_name(type_, static_cast<int>(lanes));
  }
  [[nodiscard]] std::uint64_t size() const { return size_of(type_); }
  [[nodiscard]] std::uint64_t record() const { return array_.stride * size_of(array_.type); }

  [[nodiscard]] std::string function(bool prefetches) const {
    const bool is_aligned = size() <= size_of(array_.type) && member_ % size() == 0;
    std::string members;
    for (unsigned k = 0; k < lanes_; ++k) append(members, {k == 0 ? "" : ", ", "MEMBER(", k, ")"});
    std::string quickly;
    if (array_.is_sparse && for_cpu_) {
      quickly = is_aligned && lanes_ > 1 ? by_steps() : "";
    } else if (for_cpu_) {
      quickly = (prefetches ? prefetch() : "") + (is_aligned ? by_shuffles() : "");
    } else if (!array_.is_sparse && is_aligned) {
      quickly = by_chunks();
    }
    return fill(text,
                {{"vector", vector(lanes_)},
                 {"name", name_},
                 {"unit", name_of(array_.type)},
                 {"read", is_aligned ? cat({"*(__global const ", name_of(type_), "*)("})
                                     : cat({"as_", name_of(type_), "(vload", size(), "(0, "})},
                 {"member", is_aligned ? cat({member_}) : cat({member_, ")"})},
                 {"quickly", quickly},
                 {"members", members}});
  }

  /// The processor's own prefetcher stops at every page.
  [[nodiscard]] std::string prefetch() const {
    std::string lines;
    for (std::uint64_t byte = 0; lanes_ > 1 && byte < lanes_ * record();
         byte += std::max<std::uint64_t>(record(), 64)) {
      append(lines, {"  __builtin_prefetch((const void*)((size_t)(array + at * stride) + ",
                     std::max(2048, static_cast<int>(32 * record())), " + ",
                     byte + (record() > 64 ? member_ : 0), "), 0, 2);\n"});
    }
    return lines;
  }

  /// One load for each lane, with a prefetch 64 records ahead.
  [[nodiscard]] std::string by_steps() const {
    std::string steps;
    for (std::uint64_t k = 0; k < lanes_; ++k) append(steps, {"    STEP(s", hexadecimal(k), ")\n"});
    return fill(R"(  if (access != EDGE) {
    __global const $unit* record = array + at * stride;
    $vector lanes;
#define STEP(lane) __builtin_prefetch((const void*)(size_t)(record + 64 * stride), 0, 2); \
    lanes.lane = *(__global const $scalar*)((__global const uchar*)record + $member); record += stride;
    $steps
#undef STEP
    return lanes;
  }
)",
                {{"unit", name_of(array_.type)},
                 {"vector", vector(lanes_)},
                 {"scalar", name_of(type_)},
                 {"member", member_},
                 {"steps", steps}});
  }

  /// Whole vectors, from which shuffles take the members. Where the last record is complete, all
  /// members come from the same vectors, and the compiler loads those once.
  [[nodiscard]] std::string by_shuffles() const {
    const std::uint64_t step = record() / size();
    if (lanes_ < 4 || 2 * step > lanes_) return "";
    const bool is_whole = array_.extent == array_.stride;
    const std::uint64_t start = is_whole ? 0 : member_;
    const std::uint64_t span = is_whole ? lanes_ * step : (lanes_ - 1) * step + 1;
    std::string lines = fill(R"(  if (access != EDGE) {
    typedef $vector __attribute__((aligned($size))) Loose;
    __global const $scalar* from = (__global const $scalar*)(array + at * stride) + $start;
    $vector lanes = 0;
)",
                             {{"vector", vector(lanes_)},
                              {"size", size()},
                              {"scalar", name_of(type_)},
                              {"start", start / size()}});
    for (std::uint64_t next = 0; next < span; next += lanes_) {
      const std::uint64_t first = std::min(next, span - lanes_);
      append(lines, {"    lanes = __builtin_shufflevector(lanes, *(__global const Loose*)(from + ",
                     first, ")"});
      for (std::uint64_t k = 0; k < lanes_; ++k) {
        const std::uint64_t place = k * step + (member_ - start) / size();
        append(lines, {", ", place >= next && place < first + lanes_ ? lanes_ + place - first : k});
      }
      lines += ");\n";
    }
    return lines += "    return lanes;\n  }\n";
  }

  /// Aligned loads of up to 16 bytes, which neighbouring members share.
  [[nodiscard]] std::string by_chunks() const {
    const std::uint64_t chunk = std::uint64_t{1}
                                << std::min(std::countr_zero(lanes_ * record()), 4);
    if (array_.extent != array_.stride || chunk <= size()) return "";
    std::string members;
    for (std::uint64_t k = 0; k < lanes_; ++k) {
      const std::uint64_t byte = k * record() + member_;
      append(members, {k == 0 ? "" : ", ", "chunks[", byte / chunk, "].s",
                       hexadecimal(byte % chunk / size())});
    }
    return fill(
        R"(  if (access == ALIGNED) {
    __global const $chunk* chunks = (__global const $chunk*)(array + at * stride);
    return ($vector)($members);
  }
)",
        {{"chunk", vector(chunk / size())}, {"vector", vector(lanes_)}, {"members", members}});
  }

  bool for_cpu_;
  const Array& array_;
  Type type_;
  std::uint64_t lanes_;
  std::uint64_t member_;  // Its first byte in a record.
  std::string name_;
};

CLFOLD_END
