// The library's larger functions, for programs that define CLFOLD_COMPILED.
#define CLFOLD_COMPILING
#include "clfold/clfold.hpp"

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): the first line is in the outer one.
namespace clfold {

template detail::NodeId OpenclMap::record<void>(Call&, detail::Type, detail::Type) const;

namespace detail {

template std::unique_ptr<Run> supervise_one<void>(const Device&, const Options&, const Job&);
template std::unique_ptr<Run> supervise_several<void>(const std::vector<Device>&, const Options&,
                                                      const Job&);
template std::unique_ptr<CheckpointFile> open_checkpoint<void>(const std::string&, double,
                                                               SharedCheckpoint*, const Job&,
                                                               const std::vector<Device>&, bool);

template const Function& portable_function<void>(std::string_view, Type);
template const Function& any_portable_function<void>(std::string_view, Type);
template const Function* random_function<std::uint32_t>(std::string_view);

template Examined examine<void>(Graph&, NodeId, std::span<const NodeId>, std::size_t);
template void write_derivatives<void>(const Graph&, Graph&);
template std::vector<std::uint64_t> interpret_derivatives<void>(const Graph&);

template void write_simulation<void>(ProgramWriter&);
template void write_record_loads<void>(ProgramWriter&, std::size_t);

template struct Along<void>;
template struct Across<void>;
template struct Scanning<void>;
template struct Filtering<void>;
template struct KeepingGreatest<void>;
template SortWork::Sorted radix_sort<void>(const SortWork&, const Device&, Workspace<void>&);

template ProgramText tally_text<void>(const TallyJob&, const Device&);
template std::unique_ptr<Runner> tally_runner<void>(const TallyJob&, const Device&);
template void combine_tallies<void>(const TallyJob&, Partial&, const Partial&);
template bool is_sound_tally<void>(const TallyJob&, const Partial&);
template bool tallies_agree<void>(const TallyJob&, Partial, Partial, bool);
template void finish_sums<void>(const TallyJob&, Partial);
template std::vector<KeyMean> finish_means<void>(const TallyJob&, Partial);

template ProgramText exact_text<float>(const Job&, const Device&);
template ProgramText exact_text<double>(const Job&, const Device&);
template std::unique_ptr<Runner> exact_host_runner<float>(const Job&);
template std::unique_ptr<Runner> exact_host_runner<double>(const Job&);
template std::unique_ptr<Runner> exact_runner<float>(const Job&, const Device&);
template std::unique_ptr<Runner> exact_runner<double>(const Job&, const Device&);

}  // namespace detail
}  // namespace clfold
