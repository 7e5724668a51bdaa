// The exact sums and counts of a tally's keys, as the bytes of a partial result.
//
// In words of 64 bits: a `Window`; a plane of extras; the window's planes, the lowest first; and
// the `Term`s that lie outside them. A plane has one word for each key. Kernels have the same form.
//
// The count in the main plane's words is of all adds but those of -0, which the plane below counts.
// An extra has the `saw_` flags in its first 8 bits, and in the others how often a count wrapped.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "clfold/jobs/job.hpp"
#include "clfold/jobs/tally/digits.hpp"
#include "clfold/jobs/tally/shape.hpp"

namespace clfold::detail {

inline constexpr std::uint32_t saw_main_wrap = 4;

/// The binades that planes hold.
struct Window {
  std::uint64_t step = 0;    // Of an estimate.
  std::uint64_t spills = 0;  // Terms after the planes.
  std::int32_t planes = 3;
  std::int32_t main = 1;  // The plane that ordinary values reach up to.
  /// For each tally, the exponent of that plane's unit.
  std::array<std::int32_t, TallyShape::tally_limit> units{};

  [[nodiscard]] int base(std::size_t tally) const { return units[tally] - digit_bits * main; }
};

/// A view of such bytes. More may follow them.
class Cells {
 public:
  Cells(const TallyShape& shape, Partial& bytes) : shape_(shape), bytes_(bytes) {}

  static std::size_t size_for(const TallyShape& shape, const Window& window) {
    return sizeof window + 8 * shape.pitch() * static_cast<std::size_t>(window.planes + 1) +
           sizeof(Term) * window.spills;
  }

  /// Cells that nothing has been added to.
  static Partial zeros(const TallyShape& shape, const Window& window) {
    Partial bytes(size_for(shape, window), '\0');
    std::memcpy(bytes.data(), &window, sizeof window);
    return bytes;
  }

  /// The size of the cells that any `bytes` start with, or 0 if those are none.
  static std::size_t sound_size(const TallyShape& shape, const Partial& bytes) {
    Window window;
    if (bytes.size() < sizeof window) return 0;
    std::memcpy(static_cast<void*>(&window), bytes.data(), sizeof window);
    const auto is_near = [](int exponent) { return exponent > -8192 && exponent < 8192; };
    if (window.planes > 256 || window.main < 1 || window.main >= window.planes ||
        window.spills > bytes.size() || size_for(shape, window) > bytes.size() ||
        !std::all_of(window.units.begin(), window.units.end(), is_near)) {
      return 0;
    }
    const std::size_t size = size_for(shape, window);
    for (std::size_t i = 1; i <= window.spills; ++i) {
      Term term;
      std::memcpy(static_cast<void*>(&term), &bytes[size - i * sizeof term], sizeof term);
      if (term.key >= shape.size() || term.value == 0 || !is_near(term.exponent)) return 0;
    }
    return size;
  }

  [[nodiscard]] Window& window() const { return *reinterpret_cast<Window*>(bytes_.data()); }
  [[nodiscard]] std::size_t size() const { return size_for(shape_, window()); }

  /// Plane -1 has the extras.
  [[nodiscard]] std::uint64_t* plane(int number) const {
    return reinterpret_cast<std::uint64_t*>(bytes_.data() + sizeof(Window)) +
           static_cast<std::size_t>(number + 1) * shape_.pitch();
  }

  void add(const Cells& other) {
    std::vector<Term> left(other.spills().begin(), other.spills().end());
    for (std::size_t tally = 0; tally < shape_.ranges.size(); ++tally) {
      for (std::uint32_t key = shape_.ranges[tally].first; key < shape_.ranges[tally].end; ++key) {
        if (!add_count(key, other)) continue;
        const Digits from = other.digits(tally, key);
        for (int i = 0; i < from.size; ++i)
          add_term(tally, {digit_of(from.word(i)), key, from.base + digit_bits * i}, left);
      }
    }
    spill(left);
  }

  /// Counts adds, of which one at least is not -0 if they are `ordinary`.
  void count_in(std::uint32_t key, std::uint64_t added, bool ordinary,
                std::uint64_t infinities) const {
    std::uint64_t& word = plane(window().main - (ordinary ? 0 : 1))[key];
    const std::uint64_t sum = (word & count_mask) + added;
    word = (word & ~count_mask) | (sum & count_mask);
    if (sum <= count_mask && infinities == 0) return;
    std::uint64_t& extra = plane(-1)[key];
    extra += sum >> 16U << 8U;
    extra |= infinities | (ordinary ? saw_main_wrap : 0);
  }

  /// Appends to `left` what does not fit the planes.
  void add_term(std::size_t tally, Term term, std::vector<Term>& left) const {
    if (term.value != 0) term = digits(tally, term.key).add(term);
    if (term.value != 0) left.push_back(term);
  }

  /// Adds terms as they are, or in further planes once those take less memory.
  void spill(std::span<const Term> terms) {
    append(terms);
    int below = 0;
    int above = 0;
    for (const Term& term : spills()) {
      const int base = window().base(shape_.tally_of(term.key));
      below = std::max(below, (base - term.exponent + digit_bits - 1) / digit_bits);
      above = std::max(above, (term.top() - base) / digit_bits + 1 - window().planes);
    }
    const std::size_t plane_bytes = 8 * shape_.pitch();
    if (spills().size_bytes() <= plane_bytes * static_cast<std::size_t>(below + above)) return;
    std::vector<Term> left(spills().begin(), spills().end());
    bytes_.replace(size() - spills().size_bytes(), spills().size_bytes(),
                   plane_bytes * static_cast<std::size_t>(above), '\0');
    bytes_.insert(sizeof(Window) + plane_bytes, plane_bytes * static_cast<std::size_t>(below),
                  '\0');
    window().spills = 0;
    window().planes += below + above;
    window().main += below;
    for (Term& term : left) term = digits(shape_.tally_of(term.key), term.key).add(term);
    std::erase_if(left, [](const Term& term) { return term.value == 0; });
    append(left);
  }

  /// Must precede `total`.
  void sort_spills() const { std::sort(spills().begin(), spills().end(), by_key); }

  [[nodiscard]] KeyTotal total(std::size_t tally, std::uint32_t key) const {
    Digits number = digits(tally, key);
    std::vector<std::uint64_t> wide;
    const auto [first, last] =
        std::equal_range(spills().begin(), spills().end(), Term{.key = key}, by_key);
    if (first != last) {
      int low = number.base;
      int high = number.base + digit_bits * number.size;
      for (const Term& term : std::span(first, last)) {
        while (low > term.exponent) low -= digit_bits;
        high = std::max(high, term.top());
      }
      const int size = (high - low) / digit_bits + 3;
      wide.resize(static_cast<std::size_t>(size));
      const Digits all{wide.data(), 1, size, low};
      for (int i = 0; i < number.size; ++i) {
        all.word((number.base - low) / digit_bits + i) = number.word(i);
      }
      for (const Term& term : std::span(first, last)) (void)all.add(term);
      number = all;
    }
    KeyTotal result{number.leading(), is_real(shape_.type) ? 0 : number.wrapped(), count(key),
                    static_cast<std::uint32_t>(plane(-1)[key] & saw_infinities)};
    if (result.count != 0 && !has_more_than_minus_zeros(key)) result.sum.negative = true;
    return result;
  }

  /// Gives `visit` terms whose exact sum is that of the key's finite values. Needs `sort_spills`.
  template <class Visit>
  void for_each_term(std::size_t tally, std::uint32_t key, const Visit& visit) const {
    const Digits number = digits(tally, key);
    for (int i = 0; i < number.size; ++i) {
      const Term term{digit_of(number.word(i)), key, number.base + digit_bits * i};
      if (term.value != 0) visit(term);
    }
    const auto [first, last] =
        std::equal_range(spills().begin(), spills().end(), Term{.key = key}, by_key);
    std::for_each(first, last, visit);
  }

  [[nodiscard]] std::uint64_t count(std::uint32_t key) const {
    return (plane(-1)[key] >> 8U << 16U) + (plane(window().main)[key] & count_mask) +
           (plane(window().main - 1)[key] & count_mask);
  }

 private:
  static constexpr std::uint64_t count_mask = 0xFFFF;

  static bool by_key(const Term& a, const Term& b) { return a.key < b.key; }

  [[nodiscard]] std::span<Term> spills() const {
    return {reinterpret_cast<Term*>(plane(window().planes)),
            static_cast<std::size_t>(window().spills)};
  }

  void append(std::span<const Term> terms) {
    if (terms.empty()) return;
    bytes_.insert(size(), reinterpret_cast<const char*>(terms.data()), terms.size_bytes());
    window().spills += terms.size();
  }

  [[nodiscard]] Digits digits(std::size_t tally, std::uint32_t key) const {
    return {plane(0) + key, shape_.pitch(), window().planes, window().base(tally)};
  }

  [[nodiscard]] bool has_more_than_minus_zeros(std::uint32_t key) const {
    return ((plane(window().main)[key] & count_mask) | (plane(-1)[key] & saw_main_wrap)) != 0;
  }

  /// Returns whether the other cell has had an add.
  [[nodiscard]] bool add_count(std::uint32_t key, const Cells& other) const {
    const std::uint64_t added = other.count(key);
    if (added != 0)
      count_in(key, added, other.has_more_than_minus_zeros(key),
               other.plane(-1)[key] & saw_infinities);
    return added != 0;
  }

  const TallyShape& shape_;
  Partial& bytes_;
};

}  // namespace clfold::detail
