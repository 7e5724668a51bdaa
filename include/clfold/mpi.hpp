// Runs reducers on the ranks of an MPI communicator. Link with MPI to use it.
#pragma once

#include "clfold/core/hide_macros.hpp"
#include "clfold/queue/work.hpp"

#include <concepts>
#include <memory>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/clfold.hpp"
#include "clfold/mpi/cluster_run.hpp"

namespace clfold {
namespace detail {

/// What `CLFOLD_DEVICE` selects, or else every device of the default one's model.
inline std::vector<Device> default_node_devices() {
  const std::string_view selector = environment("CLFOLD_DEVICE");
  if (!selector.empty()) return select_devices(selector, " (from CLFOLD_DEVICE)");
  std::vector<Device> alike = all_devices();
  std::erase_if(alike,
                [best = device()](const Device& other) { return other.name() != best.name(); });
  return alike;
}

class ClusterExecutor final : public Executor {
 public:
  /// Deals the node's devices, which `find` returns, to its ranks in turn.
  template <class Find>
  ClusterExecutor(MPI_Comm communicator, const Find& find) : ranks(communicator) {
    const Ranks::Turn turn = ranks.take_turn();
    const std::array<int, 2> place = ranks.place_on_node();
    try {
      const std::vector<Device> all = find();
      first_device(all);
      for (auto i = static_cast<std::size_t>(place[0]) % all.size(); i < all.size();
           i += static_cast<std::size_t>(place[1])) {
        devices.push_back(all[i]);
      }
    } catch (...) {
      ranks.share_error();
    }
    ranks.agree("a new cluster");
  }

  [[nodiscard]] Owned<Run> start(Pass& pass) const override {
    return Owned<Run>(new ClusterRun(ranks, devices, pass));
  }

  mutable Ranks ranks;
  mutable std::uint64_t spreads = 0;
  std::vector<Device> devices;
};

}  // namespace detail

namespace mpi {

/// The ranks of a communicator, as a place to run. All ranks make it and call its reducers in the
/// same order, from one thread at a time, and all get the result.
class Cluster : public Target {
 public:
  /// The ranks on each node share out its devices of the default device's model.
  explicit Cluster(MPI_Comm communicator)
      : Cluster(std::make_shared<detail::ClusterExecutor>(communicator,
                                                          detail::default_node_devices)) {}

  /// The ranks on each node share out `devices(selector)`.
  Cluster(MPI_Comm communicator, std::string_view selector)
      : Cluster(std::make_shared<detail::ClusterExecutor>(
            communicator, [&] { return clfold::devices(selector); })) {}

  /// The ranks on each node share out `node_devices`. A list of one is that rank's device.
  Cluster(MPI_Comm communicator, const std::vector<Device>& node_devices)
      : Cluster(std::make_shared<detail::ClusterExecutor>(communicator,
                                                          [&] { return node_devices; })) {}

  [[nodiscard]] int rank() const { return executor().ranks.rank(); }
  [[nodiscard]] int size() const { return executor().ranks.size(); }

  /// This rank's devices.
  [[nodiscard]] const std::vector<Device>& devices() const { return executor().devices; }

  /// Runs `body` on every rank. Whatever it throws on one, outside a reducer too, ends it on all.
  template <std::invocable Body>
  void together(Body body) const {
    try {
      body();
    } catch (...) {
      executor().ranks.share_error();
    }
    executor().ranks.agree("the end of together");
  }

  /// The source that is all ranks' pieces, in the order of the ranks. A piece is a host range or a
  /// `Buffer`, of any length. All ranks call this.
  template <class Piece, class Plain = std::remove_cvref_t<Piece>>
    requires detail::InMemory<Plain> && Scalar<detail::HeldBy<Plain>>
  [[nodiscard]] auto spread(Piece&& piece) const {
    return spread_array(detail::keep_source(std::forward<Piece>(piece)));
  }

 private:
  explicit Cluster(const std::shared_ptr<detail::ClusterExecutor>& made)
      : Target(made->devices.front(), made, &made->ranks), executor_(made) {}

  [[nodiscard]] const detail::ClusterExecutor& executor() const {
    return *detail::require_not_moved(executor_, "Cluster");
  }

  template <class E>
  [[nodiscard]] detail::Spread<E> spread_array(const detail::ArraySource<E>& piece) const {
    const detail::Ranks::Turn turn = executor().ranks.take_turn();
    executor().ranks.agree(detail::cat({"spread ", detail::name_of(detail::type_of<E>)}));
    const std::vector<std::uint64_t> counts = executor().ranks.gather(piece.size());
    return {piece.array(),
            std::accumulate(counts.begin(), counts.begin() + rank(), std::uint64_t{0}),
            std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}), ++executor().spreads};
  }

  std::shared_ptr<const detail::ClusterExecutor> executor_;
};

}  // namespace mpi
}  // namespace clfold

#include "clfold/core/restore_macros.hpp"
