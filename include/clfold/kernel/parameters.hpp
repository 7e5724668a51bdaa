// What a built kernel says about its parameters.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clfold/kernel/arguments.hpp"
#include "clfold/kernel/tokens.hpp"
#include "clfold/kernel/type_probe.hpp"

CLFOLD_BEGIN_COLD

struct KernelParameter {
  using Kind = KernelArgument::Kind;

  Kind kind = Kind::value;
  ValueType type;          // Of the value or of what is pointed at; width 0 unless it is built in.
  std::string type_name;   // The same, after typedefs.
  bool may_write = false;  // To a buffer.
  bool is_struct = false;
  bool is_checked_struct = false;  // Declared by the library, from the host's layout.
  std::string declaration;         // For messages.
};

/// Follows `typedef other name;` as long as the source has just one such line for the name.
inline std::string resolve_typedefs(std::string name, const std::vector<Token>& tokens,
                                    Type type1) {
  for (int step = 0; step < 8; ++step) {
    std::string_view meaning;
    int count = 0;
    for (std::size_t i = 2; i + 1 < tokens.size(); ++i) {
      if (tokens[i].text != name || tokens[i + 1].text != ";") continue;
      ++count;
      if (tokens[i - 2].text == "typedef") meaning = tokens[i - 1].text;
    }
    if (count != 1 || meaning.empty()) break;
    name = meaning;
  }
  return name == "TYPE1" ? name_of(type1) : name;
}

inline ValueType built_in_type(std::string_view name) {
  for (int index = 0; index < static_cast<int>(Type::mask); ++index) {
    for (const int width : {1, 2, 3, 4, 8, 16}) {
      // A vector of 3 takes the room of 4, and the host has one type for both.
      const auto scalar = static_cast<Type>(index);
      if (name == vector_name(scalar, width)) return {scalar, width == 3 ? 4 : width};
    }
  }
  return {};
}

inline bool declares_struct(const std::vector<Token>& tokens, std::string_view name) {
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].text == name && (tokens[i - 1].text == "}" || tokens[i - 1].text == "struct")) {
      return true;
    }
  }
  return false;
}

/// `tokens` are those of `program`. The compiler is asked about a typedef that they do not settle.
inline KernelParameter read_parameter(const Device& device, const ProgramText& program,
                                      cl_kernel kernel, cl_uint index,
                                      const std::vector<Token>& tokens, Type type1) {
  using Kind = KernelParameter::Kind;
  const auto text = [&](cl_kernel_arg_info key) {
    return query_text("clGetKernelArgInfo", clGetKernelArgInfo, kernel, index, key);
  };
  const auto space = query<cl_kernel_arg_address_qualifier>(
      "clGetKernelArgInfo", clGetKernelArgInfo, kernel, index,
      cl_kernel_arg_info{CL_KERNEL_ARG_ADDRESS_QUALIFIER});
  const std::string spelling = text(CL_KERNEL_ARG_TYPE_NAME);
  KernelParameter parameter;
  const char* prefix = "";
  if (contains(spelling, "image2d_t") || contains(spelling, "image3d_t")) {
    parameter.kind = contains(spelling, "image2d_t") ? Kind::image2d : Kind::image3d;
  } else if (spelling == "sampler_t" ||
             (spelling.starts_with("image") && spelling.ends_with("_t"))) {
    parameter.kind = Kind::unsupported;
  } else if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) {
    parameter.kind = Kind::global, prefix = "__global ";
    parameter.may_write = (query<cl_kernel_arg_type_qualifier>(
                               "clGetKernelArgInfo", clGetKernelArgInfo, kernel, index,
                               cl_kernel_arg_info{CL_KERNEL_ARG_TYPE_QUALIFIER}) &
                           CL_KERNEL_ARG_TYPE_CONST) == 0;
  } else if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
    parameter.kind = Kind::constant, prefix = "__constant ";
  } else if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    parameter.kind = Kind::local, prefix = "__local ";
  }
  parameter.declaration = cat({prefix, spelling, " ", text(CL_KERNEL_ARG_NAME)});
  std::string name = spelling.substr(0, spelling.find_last_not_of("* ") + 1);
  if (name.starts_with("struct ")) name.erase(0, 7);
  if (name.starts_with("unsigned ")) name.erase(1, 8);
  parameter.type_name = resolve_typedefs(name, tokens, type1);
  parameter.type = built_in_type(parameter.type_name);
  if (parameter.type_name == "TYPEN" && mentions(tokens, "clfold_halves")) {
    parameter.type = {type1, 32};
  }
  if (parameter.type.width != 0) return parameter;
  parameter.is_struct = declares_struct(tokens, parameter.type_name);
  parameter.is_checked_struct = mentions(tokens, cat({parameter.type_name, "_has_the_hosts_size"}));
  const bool has_type = parameter.kind == Kind::value || *prefix != '\0';
  if (has_type && !parameter.is_struct && name != "void" && name != "half" && is_identifier(name)) {
    parameter.type = probe_type(device, program, name);
  }
  return parameter;
}

CLFOLD_END
