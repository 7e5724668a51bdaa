// Scans, filters, sorts and selections. As for the peers, outputs are allocated beforehand.
#include "contest.hpp"
#include "order_peers.hpp"

namespace speed {
namespace {

using namespace clfold;

using Floats = Buffer<float>;
using Ours = double (*)(const Floats& in, const Floats& out);

double scan(const Floats& in, const Floats& out) {
  return Scan<float>{in.device()}(in, out).empty() ? 0 : 1;
}

double filter(const Floats& in, const Floats& out) {
  return Filter<float>{in.device()}(in, [](auto x) { return x > 0.5F; }, out).empty() ? 0 : 1;
}

double sort(const Floats& in, const Floats& out) {
  return Sort<float>{in.device()}(in, out).empty() ? 0 : 1;
}

double median(const Floats& in, const Floats& /*out*/) {
  return Quantiles<float>{in.device()}(in, {0.5})[0];
}

double top_100(const Floats& in, const Floats& /*out*/) {
  return TopK<float>{in.device()}(in, 100)[99].value;
}

Contest contest(const char* device, const char* work, Ours ours, const char* peer,
                Run (*theirs)(const std::vector<float>&), double must = 0, double goal = 0) {
  return {device, work, peer, must, goal, [=](const Device& on) {
            const Floats in = buffer_for(on);
            const Floats out(on, in.size());
            const double passes = ours == filter ? 1.5 : ours == scan || ours == sort ? 2 : 1;
            return Rivals{.ours = [=] { return ours(in, out); },
                          .peer = theirs == nullptr ? Run() : theirs(values_for(on)),
                          .bytes = 4 * passes * static_cast<double>(in.size())};
          }};
}

const bool entered = enter(
    "Scans and order",
    {
        contest("cpu", "scan", scan, "OpenMP", cpu::scan_with_openmp, 1, 1.5),
        contest("cpu", "scan", scan, "TBB", cpu::scan_with_tbb, 1, 1.5),
        contest("cpu", "filter, half kept", filter, "OpenMP", cpu::filter_with_openmp, 1, 1.5),
        contest("cpu", "filter, half kept", filter, "TBB", cpu::filter_with_tbb, 1, 1.5),
        contest("cpu", "sort", sort, "IPS4o", cpu::sort_with_ips4o, 1, 2),
        contest("cpu", "sort", sort, "vqsort on one core", cpu::sort_with_highway),
        contest("cpu", "median", median, "std::nth_element", cpu::median, 4, 10),
        contest("cpu", "top 100", top_100, "heaps with OpenMP", cpu::top_100, 1, 2),
        contest("gpu", "median", median, "", nullptr),
        contest("gpu", "top 100", top_100, "", nullptr),
#ifdef CLFOLD_CUDA_PEERS
        contest("gpu", "scan", scan, "CUB", cuda::scan, 0.8, 1),
        contest("gpu", "filter, half kept", filter, "CUB", cuda::filter, 0.9, 1),
        contest("gpu", "sort", sort, "CUB", cuda::sort, 0.9, 1.05),
#endif
    });

}  // namespace
}  // namespace speed
