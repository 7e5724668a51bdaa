// An owned function object, whose copies share it.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace clfold::detail {

template <class Signature>
class SharedFunction;

/// Unlike a `std::function`, it takes an object that cannot be copied, and needs no <functional>.
template <class Result, class... Arguments>
class SharedFunction<Result(Arguments...)> {
 public:
  SharedFunction() = default;
  SharedFunction(std::nullptr_t /*none*/) {}

  /// A null pointer or an empty `std::function` leaves it empty.
  template <std::invocable<Arguments...> F>
  SharedFunction(F function) {
    if constexpr (std::is_assignable_v<F&, std::nullptr_t>) {
      if (!function) return;
    }
    function_ = std::make_shared<F>(std::move(function));
    call_ = [](void* erased, Arguments... arguments) {
      return static_cast<Result>((*static_cast<F*>(erased))(std::forward<Arguments>(arguments)...));
    };
  }

  explicit operator bool() const { return function_ != nullptr; }
  Result operator()(Arguments... arguments) const {
    return call_(function_.get(), std::forward<Arguments>(arguments)...);
  }

 private:
  std::shared_ptr<void> function_;
  Result (*call_)(void*, Arguments...) = nullptr;
};

}  // namespace clfold::detail
