// Tables whose elements have several numbers: structs, arrays and complex numbers.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "clfold/inputs/records.hpp"
#include "clfold/inputs/table.hpp"

namespace clfold {
namespace detail {

/// `S` with values for the numbers among its template arguments, if it then has these `Members`.
template <class S, class Members>
struct StructOfValues {};
template <template <class...> class S, class... A, class... M>
  requires std::same_as<decltype(members_of(std::declval<S<AsValue<A>...>&>())), std::tuple<M&...>>
struct StructOfValues<S<A...>, std::tuple<M...>> {
  using type = S<AsValue<A>...>;
};

/// Makes what a map sees of an object. `read.template at<P>(address)` gives the value for each
/// scalar `P` in it, in order.
template <class Read>
struct Mirror {
  template <class X>
  auto operator()(const X& x) const {  // NOLINT(misc-no-recursion): on the types of members.
    if constexpr (ComplexNumber<X>) {
      using P = typename X::value_type;
      const P* parts = reinterpret_cast<const P*>(&x);
      return ComplexValue<P>{read.template at<P>(parts), read.template at<P>(parts + 1)};
    } else if constexpr (ShortReal<X>) {
      return widen<X>(read.template at<StoredPart<X>>(&x));
    } else if constexpr (std::is_same_v<X, bool>) {
      return read.template at<std::uint8_t>(&x) != constant(0);
    } else if constexpr (Scalar<X> || std::is_enum_v<X>) {
      return read.template at<StoredPart<X>>(&x);
    } else if constexpr (std::is_array_v<X>) {
      return array_of<std::extent_v<X>>([&](std::size_t i) { return (*this)(x[i]); });
    } else if constexpr (is_array<X>) {
      return array_of<std::tuple_size_v<X>>([&](std::size_t i) { return (*this)(x[i]); });
    } else if constexpr (std::is_union_v<X> && requires { x.s[0]; }) {  // As `cl_float4`.
      return (*this)(x.s);
    } else if constexpr (requires { clfold_layout(&x); }) {
      return clfold_members(x, *this);
    } else if constexpr (Struct<X>) {
      return by_position(x);
    } else {
      static_assert(always_false<X>,
                    "clfold: a Table holds numbers, and std::arrays and plain structs of them; for "
                    "one member of any other struct, write Table{structs, &S::member}");
    }
  }

  template <class S>
  auto by_position(const S& object) const {
    auto members = std::apply(
        [&](const auto&... m) { return std::tuple<decltype((*this)(m))...>{(*this)(m)...}; },
        members_of(object));
    using Named = StructOfValues<S, decltype(members)>;
    if constexpr (requires { typename Named::type; }) {
      return std::apply([](const auto&... m) { return typename Named::type{m...}; }, members);
    } else {
      return members;
    }
  }

  Read& read;
};

/// The scalars of some structs, a column of one after a column of another. All that are no wider
/// than a word share one array, so a struct takes at most two of a call's.
template <class Word>
class MemberColumns {
 public:
  /// Adds the `size` bytes at `offset` in each of `count` structs of `stride` bytes.
  void add(const void* structs, std::size_t count, std::size_t stride, std::size_t offset,
           std::size_t size) {
    if (offset > stride - size)
      fail<InvalidArgument>({"a table cannot hold packed structs or bit fields"});
    const std::size_t first = words_.size();
    if (count > most_words - first)
      fail<InvalidArgument>({"a table of structs holds fewer than 2^31 numbers of each size"});
    words_.resize(first + count);
    copy_records(static_cast<const char*>(structs) + offset, stride, size, count,
                 reinterpret_cast<char*>(&words_[first]), sizeof(Word));
    places_.emplace_back(offset, size);
  }

  void copy_row(std::size_t row, char* to) const {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      std::memcpy(to + places_[i].first, &words_[words_.size() / places_.size() * i + row],
                  places_[i].second);
    }
  }

  /// `owner` keeps the columns alive.
  [[nodiscard]] Value<Word> at(const Value<std::int32_t>& index,
                               const std::shared_ptr<const void>& owner) const {
    return look_up<Word>({.type = type_of<Word>,
                          .size = words_.size(),
                          .host = words_.data(),
                          .owner = std::shared_ptr<const void>(owner, words_.data())},
                         within(index, Range::below(words_.size())),
                         [&](std::size_t at) { return words_[at]; });
  }

 private:
  static constexpr std::size_t most_words = std::numeric_limits<std::int32_t>::max();

  std::vector<Word> words_;
  std::vector<std::pair<std::size_t, std::size_t>> places_;  // Offsets and sizes.
};

template <class P>
inline constexpr std::size_t column_kind = sizeof(P) == 8 ? 1 : 0;

struct StructColumns {
  std::tuple<MemberColumns<std::uint32_t>, MemberColumns<std::uint64_t>> kinds;
  std::size_t rows = 0;
};

}  // namespace detail

/// A copy of some structs for maps to look up. A map loads only the members that it uses.
template <detail::TableElement S>
  requires(!Scalar<S>)
class Table<S> {
 public:
  template <detail::ContiguousOf<S> Range>
  explicit Table(const Range& structs) {
    const auto columns = std::make_shared<detail::StructColumns>();
    columns->rows = detail::count_of(structs);
    Copier copier{*columns, detail::data_of(structs)};
    if (columns->rows != 0) detail::Mirror<Copier>{copier}(*copier.structs);
    columns_ = columns;
  }

  /// 0 for a table that was moved from.
  [[nodiscard]] std::size_t size() const { return columns_ ? columns_->rows : 0; }

  /// The struct at a plain `index`. At a value, its members as values: by name if it is named in
  /// `CLFOLD_STRUCT` or is a template on their types, and else as a tuple.
  template <detail::Numeric I>
  auto operator[](const I& index) const {
    using namespace detail;
    if (size() == 0) fail<InvalidArgument>({"an empty table has no element to look up"});
    const Subscript row =
        subscript_of(whole_index(index), size(), "reads index $number of a table of $size");
    if constexpr (Plain<I>) {
      return struct_at(row.number());
    } else {
      const WithoutChecks stays_inside;
      Reader reader{columns_, row.as<std::int32_t>(), static_cast<std::int32_t>(size())};
      alignas(S) const std::array<unsigned char, sizeof(S)> unread{};
      return Mirror<Reader>{reader}(*reinterpret_cast<const S*>(unread.data()));
    }
  }

 private:
  struct Copier {
    template <class P>
    Value<P> at(const void* member) {
      const std::uintptr_t offset =
          reinterpret_cast<std::uintptr_t>(member) - reinterpret_cast<std::uintptr_t>(structs);
      std::get<detail::column_kind<P>>(to.kinds).add(structs, to.rows, sizeof(S), offset,
                                                     sizeof(P));
      return P{};
    }

    detail::StructColumns& to;
    const S* structs;
  };

  struct Reader {
    template <class P>
    Value<P> at(const void* /*member*/) {
      using namespace detail;
      const Value<std::int32_t> first = rows * constant(next[column_kind<P>]++);
      const auto word = std::get<column_kind<P>>(columns->kinds).at(row + first, columns);
      return clfold::bit_cast<P>(convert<Bits<P>>(word));
    }

    const std::shared_ptr<const detail::StructColumns>& columns;
    Value<std::int32_t> row;
    Value<std::int32_t> rows;
    std::array<std::int32_t, 2> next{};  // Column of each kind.
  };

  [[nodiscard]] S struct_at(std::size_t row) const {
    std::array<char, sizeof(S)> bytes{};
    std::apply([&](const auto&... kind) { (kind.copy_row(row, bytes.data()), ...); },
               columns_->kinds);
    return std::bit_cast<S>(bytes);
  }

  std::shared_ptr<const detail::StructColumns> columns_;
};

}  // namespace clfold
