// The library's own copy of a communicator, and the handshake that keeps its ranks in step.
#pragma once

#include <mpi.h>
#include <algorithm>

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "clfold/core/checksum.hpp"
#include "clfold/core/error.hpp"
#include "clfold/core/scalar.hpp"
#include "clfold/schedule/call.hpp"

namespace clfold::detail {

inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail<Error>({call, " failed: ", text.data()});
}

/// Every exchange starts with `agree`. So a rank that fails between exchanges knows what the others
/// will do next, and meets them there with `share_error`.
class Ranks final : public OtherRanks {
 public:
  explicit Ranks(MPI_Comm user) {
    int started = 0;
    MPI_Initialized(&started);
    if (started == 0 || has_ended() || user == MPI_COMM_NULL) {
      fail<InvalidArgument>({"a cluster needs a communicator, between MPI_Init and MPI_Finalize"});
    }
    if (thread_level() < MPI_THREAD_FUNNELED) {
      fail<InvalidArgument>(
          {"a cluster computes on threads, which MPI_THREAD_SINGLE forbids; in place of MPI_Init, "
           "call MPI_Init_thread with MPI_THREAD_FUNNELED or more"});
    }
    const Turn turn = take_turn();
    int is_between_groups = 0;
    check_mpi(MPI_Comm_test_inter(user, &is_between_groups), "MPI_Comm_test_inter");
    if (is_between_groups != 0) {
      fail<InvalidArgument>(
          {"a cluster cannot be made of an intercommunicator; join its groups with "
           "MPI_Intercomm_merge"});
    }
    check_mpi(MPI_Comm_dup(user, &comm_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  /// On a thread that may not call MPI, it leaves the communicator to `MPI_Finalize`.
  ~Ranks() override {
    if (has_ended() || !is_allowed_thread()) return;
    const Turn turn(turns());
    MPI_Comm_free(&comm_);
  }

  using Turn = std::unique_lock<std::recursive_mutex>;

  /// The right to call MPI, which is to be held for a whole exchange. Throws where the thread level
  /// does not give it to this thread.
  [[nodiscard]] Turn take_turn() {
    if (has_ended()) fail<InvalidArgument>({"a cluster cannot be used after MPI_Finalize"});
    if (!is_allowed_thread()) {
      fail<InvalidArgument>(
          {"a cluster on another thread than the main one, as in reduce_async, "
           "needs MPI started with MPI_THREAD_SERIALIZED"});
    }
    return Turn(turns());
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// This rank's number among those on its node, and how many those are.
  [[nodiscard]] std::array<int, 2> place_on_node() const {
    MPI_Comm node = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node),
              "MPI_Comm_split_type");
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return {rank, size};
  }

  void begin_call() override { take_turn().release(); }
  void end_call() noexcept override { turns().unlock(); }

  void agree(std::string_view step) override {
    agree(step, [] {});
  }

  /// Calls `idle()`, which may throw, while it waits for the others.
  template <class Idle>
  void agree(std::string_view step, const Idle& idle) {
    meet(checksum(step), nullptr, idle);
  }

  [[noreturn]] void share_error() override {
    const std::exception_ptr error = std::current_exception();
    if (!has_ended()) {
      const Turn turn = take_turn();
      if (!is_shared(error)) meet(0, error, [] {});
    }
    std::rethrow_exception(error);
  }

  /// Whether another rank has failed, so that more work would be wasted.
  [[nodiscard]] bool alarmed() const {
    int found = 0;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, alarm_tag, comm_, &found, MPI_STATUS_IGNORE),
              "MPI_Iprobe");
    return found != 0;
  }

  template <class T>
  void broadcast(T& value, int root = 0) const {
    check_mpi(MPI_Bcast(&value, sizeof(T), MPI_BYTE, root, comm_), "MPI_Bcast");
  }

  void broadcast(std::string& bytes, int root = 0) const {
    std::uint64_t size = bytes.size();
    broadcast(size, root);
    bytes.resize(size);
    in_messages(bytes, [&](char* data, int count) {
      check_mpi(MPI_Bcast(data, count, MPI_BYTE, root, comm_), "MPI_Bcast");
    });
  }

  /// This rank's one of rank 0's `values`.
  template <class T>
  [[nodiscard]] T scatter(const std::vector<T>& values) const {
    T own{};
    check_mpi(MPI_Scatter(values.data(), sizeof(T), MPI_BYTE, &own, sizeof(T), MPI_BYTE, 0, comm_),
              "MPI_Scatter");
    return own;
  }

  /// Every rank's `value`, on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& value) const {
    std::vector<T> all(static_cast<std::size_t>(size_));
    check_mpi(MPI_Allgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, comm_),
              "MPI_Allgather");
    return all;
  }

  void send(std::string bytes, int to) const {
    const std::uint64_t size = bytes.size();
    check_mpi(MPI_Send(&size, 1, MPI_UINT64_T, to, data_tag, comm_), "MPI_Send");
    in_messages(bytes, [&](const char* data, int count) {
      check_mpi(MPI_Send(data, count, MPI_BYTE, to, data_tag, comm_), "MPI_Send");
    });
  }

  [[nodiscard]] std::string receive(int from) const {
    std::uint64_t size = 0;
    check_mpi(MPI_Recv(&size, 1, MPI_UINT64_T, from, data_tag, comm_, MPI_STATUS_IGNORE),
              "MPI_Recv");
    std::string bytes(size, '\0');
    in_messages(bytes, [&](char* data, int count) {
      check_mpi(MPI_Recv(data, count, MPI_BYTE, from, data_tag, comm_, MPI_STATUS_IGNORE),
                "MPI_Recv");
    });
    return bytes;
  }

 private:
  static constexpr int alarm_tag = 1;
  static constexpr int data_tag = 2;

  static bool has_ended() {
    int ended = 0;
    MPI_Finalized(&ended);
    return ended != 0;
  }

  // Any thread may ask these, at any level.
  static int thread_level() {
    int level = 0;
    MPI_Query_thread(&level);
    return level;
  }

  static bool is_allowed_thread() {
    int is_main = 0;
    MPI_Is_thread_main(&is_main);
    return is_main != 0 || thread_level() >= MPI_THREAD_SERIALIZED;
  }

  /// Below `MPI_THREAD_MULTIPLE`, all clusters of the process take turns together.
  std::recursive_mutex& turns() {
    static auto* const of_process = new std::recursive_mutex;  // Outlives static clusters.
    return thread_level() < MPI_THREAD_MULTIPLE ? *of_process : own_turns_;
  }

  /// MPI counts in `int`.
  template <class Transfer>
  static void in_messages(std::string& bytes, const Transfer& transfer) {
    constexpr std::size_t most = 1U << 30U;
    for (std::size_t at = 0; at < bytes.size(); at += most) {
      transfer(&bytes[at], static_cast<int>(std::min(bytes.size() - at, most)));
    }
  }

  template <class Idle>
  void meet(std::uint64_t step, std::exception_ptr error, const Idle& idle) {
    const Turn turn = take_turn();
    std::vector<MPI_Request> alarms;
    MPI_Request arrival = MPI_REQUEST_NULL;
    check_mpi(MPI_Ibarrier(comm_, &arrival), "MPI_Ibarrier");
    // A blocking call would spin on a core that other ranks' kernels can use.
    for (unsigned polls = 0;; ++polls) {
      try {
        if (!error) idle();
      } catch (...) {
        error = std::current_exception();
      }
      if (error && alarms.empty()) alarms = raise_alarm();
      int arrived = 0;
      check_mpi(MPI_Test(&arrival, &arrived, MPI_STATUS_IGNORE), "MPI_Test");
      if (arrived != 0) break;
      if (polls > 100) std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    const auto failed = static_cast<std::uint64_t>(error ? size_ - rank_ : 0);
    std::array<std::uint64_t, 3> most{step, ~step, failed};
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), 3, MPI_UINT64_T, MPI_MAX, comm_),
              "MPI_Allreduce");
    if (most[2] == 0 && most[0] == ~most[1]) return;
    try {
      if (most[2] == 0) {
        fail<InvalidArgument>(
            {"the ranks disagree about the job: each must make the same calls, with the same size, "
             "map, parameters, tables and other arguments (for an array of which each has a piece, "
             "use "
             "Cluster::spread)"});
      }
      clear_alarms(alarms);
      throw_first(size_ - static_cast<int>(most[2]), error);
    } catch (...) {
      shared_ = std::current_exception();
      throw;
    }
  }

  [[nodiscard]] std::vector<MPI_Request> raise_alarm() const {
    std::vector<MPI_Request> sent(static_cast<std::size_t>(size_));
    int to = 0;
    for (MPI_Request& request : sent) {
      check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, to++, alarm_tag, comm_, &request), "MPI_Isend");
    }
    return sent;
  }

  /// Leaves none behind, so that the cluster can be used again.
  void clear_alarms(std::vector<MPI_Request>& sent) const {
    int senders = sent.empty() ? 0 : 1;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &senders, 1, MPI_INT, MPI_SUM, comm_), "MPI_Allreduce");
    for (; senders > 0; --senders) {
      check_mpi(MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, alarm_tag, comm_, MPI_STATUS_IGNORE),
                "MPI_Recv");
    }
    check_mpi(MPI_Waitall(static_cast<int>(sent.size()), sent.data(), MPI_STATUSES_IGNORE),
              "MPI_Waitall");
    check_mpi(MPI_Barrier(comm_), "MPI_Barrier");
  }

  /// Whether all ranks have thrown the `error` that is being handled. Microsoft's library copies an
  /// exception for each pointer, so there only the words can tell.
  [[nodiscard]] bool is_shared(const std::exception_ptr& error) const {
    if (error == std::current_exception()) return error == shared_;
    return shared_ && describe(error) == describe(shared_);
  }

  /// A letter for the class of the error, and then its message.
  static std::string describe(const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const InvalidArgument& known) {
      return cat({"i", known.what()});
    } catch (const BuildError& known) {
      return cat({"b", known.what()});
    } catch (const DeviceError& known) {
      return cat({"d", known.what()});
    } catch (const Cancelled& known) {
      return cat({"c", known.what()});
    } catch (const std::exception& known) {
      return cat({"e", known.what()});
    } catch (...) {
      return "ean exception that is no std::exception";
    }
  }

  /// All throw the class of rank `first`'s error, so that they take the same `catch`. A rank whose
  /// own error is of that class throws it as it is.
  [[noreturn]] void throw_first(int first, const std::exception_ptr& own) const {
    std::string text = rank_ == first ? describe(own) : "";
    broadcast(text, first);
    std::string message = cat({"on rank ", first, ": ", text.substr(1)});
    if (own) {
      const std::string own_text = describe(own);
      if (own_text[0] == text[0]) std::rethrow_exception(own);
      append(message, {"; on this rank: ", own_text.substr(1)});
    }
    switch (text[0]) {
      case 'i':
        throw InvalidArgument(message);
      case 'b':
        throw BuildError(message, message);
      case 'd':
        throw DeviceError(message);
      case 'c':
        throw Cancelled(message);
      default:
        throw Error(message);
    }
  }

  std::recursive_mutex own_turns_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::exception_ptr shared_;  // The last error that all ranks threw together.
};

}  // namespace clfold::detail
