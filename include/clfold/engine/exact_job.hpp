// The job of an exact sum, whose result does not depend on any order.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "clfold/engine/binding.hpp"
#include "clfold/engine/exact_text.hpp"

namespace clfold::detail {

/// The map has one output, of type `T`. A partial is a `Superaccumulator<T>`.
template <Real T>
class ExactJob final : public Job {
  using Sum = Superaccumulator<T>;

 public:
  using Job::Job;

  [[nodiscard]] ProgramText text(const Device& device) const override {
    return exact_text<T>(*this, layout_on(device), device);
  }

  [[nodiscard]] std::unique_ptr<Runner> prepare(const Device& device) const override {
    return std::make_unique<ExactRunner>(*this, device, layout_on(device));
  }

  void combine(Partial& left, const Partial& right, std::uint64_t /*count*/) const override {
    Sum sum = unpack(left);
    sum.add(unpack(right));
    left = pack(sum);
  }

  [[nodiscard]] Method method() const override {
    return {.name = "exact", .partial_bytes = sizeof(Sum)};
  }

  static Sum unpack(const Partial& partial) {
    Sum sum;
    std::memcpy(static_cast<void*>(&sum), partial.data(), sizeof sum);
    return sum;
  }

 private:
  static Partial pack(const Sum& sum) { return {reinterpret_cast<const char*>(&sum), sizeof sum}; }

  [[nodiscard]] Layout layout_on(const Device& device) const {
    Layout layout = choose_layout(*this, device);
    layout.width = smaller(layout.width, 16);
    if (launch.unroll == 0) layout.unroll = smaller(layout.unroll, 4);
    // The window then takes whole floats from 59 binades, and whole doubles from 94.
    layout.levels = sizeof(T) == 4 ? 4 : 3;
    return layout;
  }

  class ExactRunner final : public Runner {
   public:
    ExactRunner(const Job& job, const Device& device, const Layout& layout)
        : launch_(job.launch), layout_(layout), binding_(job, device, layout, "exact") {}

    /// Also keeps a CPU work-item's digits from overflowing.
    [[nodiscard]] std::uint64_t capacity() const override {
      return smaller(binding_.capacity(), std::uint64_t{1} << 30U);
    }

    Partial run(Part part) override {
      const DrainOnFailure drain(binding_.queue());
      Launcher& kernel = binding_.kernel(0, "exact_sum");
      const bool gpu = layout_.gpu != 0;
      const std::size_t wanted = launch_.group_size != 0 ? launch_.group_size : gpu ? 256 : 1;
      const std::size_t group_size =
          std::bit_floor(smaller(smaller(wanted, 256), kernel.group_limit()));
      const std::uint64_t total = divide_up(part.count, static_cast<unsigned>(layout_.width));
      const std::uint32_t vectors = vectors_per_item(total);

      std::array<std::uint32_t, 2 * Sum::size + 1> words{};
      cl_mem out = binding_.zeroed(0, sizeof words);
      const bool aligned = binding_.bind(kernel, part);
      kernel.add(out).add(vectors).add(cl_int{aligned});
      kernel.launch(binding_.queue(), divide_up(divide_up(total, vectors), group_size), group_size);
      std::memcpy(words.data(), binding_.fetch(out, sizeof words).data(), sizeof words);

      Sum positive{.flags = words.back()};
      Sum negative;
      for (std::size_t i = 0; i < Sum::size; ++i) {
        positive.digits[i] = words[2 * i];
        negative.digits[i] = words[2 * i + 1];
      }
      positive.add(negative.negated());
      return pack(positive);
    }

   private:
    /// Enough work-items to even out the load, and few enough that emptying them costs little.
    [[nodiscard]] std::uint32_t vectors_per_item(std::uint64_t total) const {
      const std::uint64_t units = binding_.device().info().compute_units;
      const std::uint64_t items =
          launch_.work_items != 0 ? launch_.work_items : units * (layout_.gpu != 0 ? 8192 : 32);
      const auto unroll = static_cast<unsigned>(layout_.unroll);
      return static_cast<std::uint32_t>(divide_up(divide_up(total, items), unroll) * unroll);
    }

    Launch launch_;
    Layout layout_;
    Binding binding_;
  };
};

}  // namespace clfold::detail
