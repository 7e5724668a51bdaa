// The library's larger functions, for programs that define CLFOLD_COMPILED.
#define CLFOLD_COMPILING
#include "clfold/clfold.hpp"

namespace clfold::detail {

template const Function& portable_function<void>(std::string_view, Type);
template const Function& any_portable_function<void>(std::string_view, Type);
template const Function* random_function<std::uint32_t>(std::string_view);

template ProgramText exact_text<float>(const Job&, const Device&);
template ProgramText exact_text<double>(const Job&, const Device&);
template std::unique_ptr<Runner> exact_host_runner<float>(const Job&);
template std::unique_ptr<Runner> exact_host_runner<double>(const Job&);
template std::unique_ptr<Runner> exact_runner<float>(const Job&, const Device&);
template std::unique_ptr<Runner> exact_runner<double>(const Job&, const Device&);

}  // namespace clfold::detail
