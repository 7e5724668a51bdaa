// What a call tells about itself, while it runs and afterwards.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clfold/runtime/device.hpp"

namespace clfold {

/// How far a call has come.
struct Progress {
  std::uint64_t done = 0;   ///< Elements, with those from a checkpoint.
  std::uint64_t total = 0;  ///< A run to a tolerance may end before it.
  double seconds = 0;       ///< Since the call began.
  double seconds_left = 0;  ///< At the speed so far; infinite until that is known.
};

/// One device's part in a call.
struct Share {
  enum class Status : std::uint8_t {
    ok,        ///< It took part, though others may have finished the job before it was ready.
    left_out,  ///< It cannot do this job with the same bits.
    failed,    ///< It failed, and its unfinished piece went to the others.
  };

  Device device;
  Status status = Status::ok;
  std::string reason{};        ///< Why it was left out, failed, or does not keep the promise.
  std::uint64_t elements = 0;  ///< Those whose results were used.
  double start = 0;            ///< Seconds from the call's start to its first piece's start.
  double end = 0;              ///< And to its last piece's end.
};

/// How a call's work was divided.
struct Report {
  std::vector<Share> shares;  ///< In the order of the list of devices.
  std::uint64_t resumed = 0;  ///< Elements whose results came from a checkpoint.
  /// Those of the shares' elements that the host's interpreter or plain loops computed.
  std::uint64_t on_host = 0;

  /// False if the call ran on one device alone whose arithmetic may give other bits.
  [[nodiscard]] bool keeps_promise() const {
    for (const Share& share : shares) {
      if (share.status == Share::Status::ok && !share.reason.empty()) return false;
    }
    return true;
  }
};

}  // namespace clfold
