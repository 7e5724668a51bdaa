// What a graph keeps of an `opencl(...)` map.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "clfold/inputs/opencl/draw_source.hpp"
#include "clfold/ir/digest.hpp"
#include "clfold/kernel/catalogues.hpp"
#include "clfold/kernel/headers.hpp"

namespace clfold::detail {

/// A `Foreign` whose text goes on with the files that it includes, and with the generator that it
/// runs. So whatever is keyed on the text, programs and checkpoints alike, notices a change in
/// them.
struct ForeignText : Foreign {
  ForeignText(const std::string& own, const std::string& names, MathCatalogue catalogue,
              std::shared_ptr<const TextStream> drawn_from)
      : Foreign(own, names),
        own_size(own.size()),
        headers(own),
        math(catalogue),
        stream(std::move(drawn_from)) {
    text += headers.listing();
    if (!stream) return;
    append(text, {"\n// ", name_of(stream->variate), " variates, drawn in ", name_of(stream->drawn),
                  " from generator ", GraphDigest(stream->step.graph, {}).value()});
  }

  [[nodiscard]] std::string_view written() const {
    return std::string_view(text).substr(0, own_size);
  }

  /// Defined in text.hpp.
  inline std::string define(Emitter& emitter, const Graph& graph, NodeId id) const override;

  std::size_t own_size;
  Headers headers;
  MathCatalogue math;
  std::shared_ptr<const TextStream> stream;  // Null unless the text runs one itself.
};

}  // namespace clfold::detail
