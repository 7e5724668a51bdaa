// A borrowed function object, which lets ordinary code call what a template was given.
#pragma once

#include <cstdint>
#include <type_traits>

namespace clfold::detail {

template <class Signature>
class FunctionRef;

/// Must not outlive the object that it is made from, so it serves as a parameter.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
    requires std::is_class_v<F>
  FunctionRef(const F& function)
      : function_(&function), call_([](const void* erased, Arguments... arguments) {
          return static_cast<Result>((*static_cast<const F*>(erased))(arguments...));
        }) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

  /// Tells apart the objects of types that do different things.
  [[nodiscard]] std::uintptr_t identity() const { return reinterpret_cast<std::uintptr_t>(call_); }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

using Callback = FunctionRef<void()>;

}  // namespace clfold::detail
