// Runs the interpreter on one element.
#pragma once

#include <clfold/ir/interpreter.hpp>
#include <cstdint>
#include <vector>

namespace test {

/// The bits of the outputs. `bound` has the graph's arrays and parameters.
inline std::vector<std::uint64_t> interpret(const clfold::detail::Graph& program,
                                            const clfold::detail::Graph& bound,
                                            const std::vector<std::uint64_t>& inputs,
                                            std::uint64_t element = 0) {
  clfold::detail::Interpreter interpreter(program, bound);
  for (const auto& input : interpreter.inputs())
    interpreter.spread(input.to, input.type, inputs.at(input.data));
  interpreter.run({element, 1});
  std::vector<std::uint64_t> bits;
  bits.reserve(program.outputs.size());
  for (const auto id : program.outputs)
    bits.push_back(interpreter.first_of(bits.size(), program[id].type));
  return bits;
}

}  // namespace test
