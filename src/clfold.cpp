// The library's larger functions, for programs that define CLFOLD_COMPILED.
#define CLFOLD_COMPILING
#include "clfold/clfold.hpp"

namespace clfold::detail {

template ProgramText exact_text<float>(const Job&, const Device&);
template ProgramText exact_text<double>(const Job&, const Device&);
template std::unique_ptr<Runner> exact_host_runner<float>(const Job&);
template std::unique_ptr<Runner> exact_host_runner<double>(const Job&);
template std::unique_ptr<Runner> exact_runner<float>(const Job&, const Device&);
template std::unique_ptr<Runner> exact_runner<double>(const Job&, const Device&);

}  // namespace clfold::detail
