// The program that keeps the least ranks of each row, and its launches.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "clfold/jobs/order/launcher.hpp"
#include "clfold/jobs/order/least/job.hpp"
#include "clfold/jobs/order/least/text.hpp"
#include "clfold/jobs/order/quickselect.hpp"
#include "clfold/jobs/sort/network_text.hpp"

CLFOLD_BEGIN_WARM

/// How many candidates a work-item or a group holds.
struct Holding {
  explicit Holding(const LeastJob& job)
      : form{size_of(job.rank()), true},
        group(std::clamp<std::uint64_t>(std::bit_ceil(job.k) / 2, 64, 256)),
        enough(std::max<std::uint64_t>(std::bit_ceil(job.k), 64) * 3 / 2),
        room(std::bit_ceil(enough + 4 * group)) {}

  /// With more, a GPU would have too few groups at work.
  [[nodiscard]] bool is_local() const { return room * form.bytes() <= 16U << 10U; }

  EntryForm form;
  std::uint64_t group;   // A GPU's, at most.
  std::uint64_t enough;  // Well below a power of two, since a network fills up to the next.
  std::uint64_t room;
};

CLFOLD_FUNCTION std::string LeastJob::kind() const {
  return Holding(*this).is_local() ? "least" : "least of many";
}

CLFOLD_FUNCTION ProgramText LeastJob::text(const Device& device) const {
  ProgramWriter program(map, type, order_layout(*this, device));
  write_ranks(program);
  if (const Holding holding(*this); program.layout().gpu) {
    program.add_text(group_sort_text(holding.form, holding.is_local()));
    program.add(gpu_least_kernel, {{"rows", least_parameters},
                                   {"unit", least_opening},
                                   {"space", holding.is_local() ? "__local" : "__global"},
                                   {"own", holding.is_local() ? "0" : "unit * room"}});
    return text_for(device, program);
  }
  write_quickselect(program);
  std::string compare;
  for (int half = 0; half < program.halves(); ++half) {
    compare += fill("is_below$half = convert_int$lanes(state.f0$half < threshold);\n",
                    {{"half", program.member(half)}, {"lanes", program.lanes()}});
  }
  program.add(cpu_least_kernel,
              {{"rows", least_parameters},
               {"unit", least_opening},
               {"mask", program.vector(Type::i32)},
               {"rank", name_of(rank())},
               {"skips", !map.has_loop && map.size <= light_map ? 1 : 0},
               // Where arrays are read, a whole vector is quicker than a row's last few elements.
               {"bound", widest_load(map) == 0 ? "stop" : "end"},
               {"compare", compare}});
  return text_for(device, program);
}

class LeastLauncher final : public OrderLauncher<LeastJob> {
 public:
  LeastLauncher(const LeastJob& job, const Device& device)
      : OrderLauncher(job, device), holding_(job), columns_(job.partition.longest) {
    constexpr std::uint64_t most = 1U << 31U;  // Positions in a chunk have 32 bits.
    const std::uint64_t rows = std::max<std::uint64_t>(host_piece_bytes / job.row_bytes(), 1);
    most_elements_ = std::min(rows * std::min(columns_, most), most);
  }

 private:
  Partial launch(Part part) override {
    constexpr std::uint64_t groups_per_unit = 32;  // That a GPU holds at once.
    const std::uint64_t takers = layout_.gpu ? groups_per_unit * compute_units() : cpu_items(4);
    // Each chunk starts without a threshold, and the host joins what it leaves.
    std::uint64_t least = std::max<std::uint64_t>(32 * job().k, 1024);
    // A group reads three elements in the time that the host takes for a candidate.
    if (layout_.gpu && part.count <= columns_) {
      const double even = std::sqrt(3.0 * static_cast<double>(job().k * part.count));
      least = std::max(least, static_cast<std::uint64_t>(even));
    }
    const std::uint64_t chunk =
        divide_up(columns_, divide_up(columns_, std::max(part.count / takers, least)));
    chunks_ = divide_up(columns_, chunk);
    const auto unit_at = [&](std::uint64_t at) {
      return at / columns_ * chunks_ + at % columns_ / chunk;
    };
    const Part units{unit_at(part.first), unit_at(part.end() - 1) + 1 - unit_at(part.first)};
    const std::size_t bytes = LeastJob::header_bytes + units.count * job().row_bytes();
    const Memory* candidates = result(0, bytes);
    KernelCall& call = kernel(0, "find_least");
    bind(call, part);
    call.add(columns_).add(chunk).add(chunks_).add(units.first).add(units.count);
    // A core gains from a threshold that falls early, since it then mispredicts fewer branches.
    const std::uint64_t enough =
        layout_.gpu ? holding_.enough
                    : std::min(holding_.enough, std::max<std::uint64_t>(2 * job().k, 24));
    call.add(static_cast<cl_uint>(job().k)).add(static_cast<cl_uint>(enough));
    call.add(static_cast<cl_uint>(holding_.room)).add(candidates);
    if (layout_.gpu) {
      const std::size_t room = holding_.room * holding_.form.bytes();
      holding_.is_local() ? call.add_local(room) : call.add(scratch(1, units.count * room));
      call.launch(units.count, barrier_group(call, holding_.group));
    } else {
      const std::uint64_t each = divide_up(units.count, takers);
      const std::uint64_t items = divide_up(units.count, each);
      call.add(scratch(1, items * 4 * holding_.room * rank_bytes_)).add(each).launch(items, 1);
    }
    Partial partial = fetch(candidates, bytes);
    set_count(partial, 0, part.first / columns_);
    return chunks_ == 1 ? std::move(partial) : joined(partial, units);
  }

  /// With the chunks of each row made one.
  [[nodiscard]] Partial joined(const Partial& partial, Part units) const {
    const std::size_t bytes = job().row_bytes();
    Partial rows = partial.substr(0, LeastJob::header_bytes);
    for (std::uint64_t done = 0; done < units.count;) {
      const std::uint64_t count =
          std::min(chunks_ - (units.first + done) % chunks_, units.count - done);
      rows.append(partial, LeastJob::header_bytes + done * bytes, count * bytes);
      job().keep_least(rows, rows.size() - count * bytes);
      done += count;
    }
    return rows;
  }

  const Holding holding_;
  const std::uint64_t columns_;
  std::uint64_t chunks_ = 1;  // Of each row, in this launch.
};

CLFOLD_FUNCTION Owned<Runner> LeastJob::prepare(const Device& device) const {
  return Owned<Runner>(new LeastLauncher(*this, device));
}

CLFOLD_END
