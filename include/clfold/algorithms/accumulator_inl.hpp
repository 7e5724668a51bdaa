// Defines where an accumulator does its own work.
#pragma once

#include "clfold/algorithms/accumulator.hpp"
#include "clfold/runtime/device_list.hpp"

CLFOLD_BEGIN_WARM

CLFOLD_FUNCTION Reducer unwatched(const Reducer& reducer, Type type) {
  const Device& first = reducer.device();
  const Options& options = reducer.options();
  // The first of several devices may be one that calls leave out.
  const bool is_left_out =
      Call::would_share(reducer) && is_real(type) &&
      !(type == Type::f32 ? first.keeps_promise<float>() : first.keeps_promise<double>());
  return Reducer(options.place == Place::host || is_left_out ? host_device() : first,
                 {.launch = options.launch, .place = options.place});
}

CLFOLD_END
