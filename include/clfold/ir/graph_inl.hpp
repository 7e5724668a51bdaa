// The members of a graph that every call would otherwise compile.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include "clfold/ir/graph.hpp"

namespace clfold::detail {

CLFOLD_FUNCTION Graph::Graph() = default;
CLFOLD_FUNCTION Graph::Graph(const Graph& other) = default;
CLFOLD_FUNCTION Graph::Graph(Graph&& other) noexcept = default;
CLFOLD_FUNCTION Graph& Graph::operator=(Graph&& other) noexcept = default;
CLFOLD_FUNCTION Graph::~Graph() = default;

CLFOLD_FUNCTION void Graph::append_key(std::string& key) const {
  append_counted(key, nodes.data(), nodes.size() * sizeof(Node));
  for (std::size_t i = 0; private_bytes != 0 && i < nodes.size(); ++i) {
    if (nodes[i].code != Code::cells) continue;
    Node shared = nodes[i];
    shared.data = capacity_of(shared);
    std::memcpy(&key[key.size() - (nodes.size() - i) * sizeof(Node)], &shared, sizeof shared);
  }
  append_counted(key, arguments.data(), arguments.size() * sizeof(NodeId));
  append_counted(key, outputs.data(), outputs.size() * sizeof(NodeId));
  for (const Array& array : arrays) {
    key += static_cast<char>(4 * static_cast<int>(array.written) + (array.is_huge_table() ? 1 : 0) +
                             (array.require_ascending != nullptr ? 2 : 0));
    if (!array.has_records) continue;
    const std::uint64_t dense = 2 * array.stride + (array.extent == array.stride ? 1 : 0);
    const std::uint64_t form = (array.is_sparse ? 0 : 16 * dense) + size_of(array.type);
    append_counted(key, &form, sizeof form);
  }
  if (foreign) {
    append_counted(key, foreign->text.data(), foreign->text.size());
    append_counted(key, foreign->signature.data(), foreign->signature.size());
  }
}

}  // namespace clfold::detail
