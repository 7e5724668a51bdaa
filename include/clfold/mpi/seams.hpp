// Arrays of which each rank holds a piece. A row belongs to the rank that has its first element,
// which borrows the rest of it from the ranks that follow.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "clfold/algorithms/async.hpp"
#include "clfold/checkpoint/identity.hpp"
#include "clfold/inputs/sources.hpp"
#include "clfold/mpi/ranks.hpp"

namespace clfold::detail {

using RowBytes = std::array<char, row_size * sizeof(std::uint64_t)>;

/// What `Array::seam` points to. It has elements only during a call, so they are never stale.
struct Seam : Array {
  alignas(sizeof(RowBytes)) RowBytes bytes{};
  std::uint64_t serial = 0;  // Of the call of `spread`, which is the same on all ranks.
};

template <class E>
class Spread : public SourceBase {
 public:
  Spread(Array piece, std::uint64_t origin, std::uint64_t total, std::uint64_t serial)
      : piece_(std::move(piece)), total_(total) {
    piece_.origin = origin;
    piece_.seam = seam_.get();
    seam_->serial = serial;
  }
  // A move copies too, since `piece_` would go on pointing at the seam.
  Spread(const Spread&) = default;
  Spread& operator=(const Spread&) = default;
  ~Spread() = default;

  [[nodiscard]] std::uint64_t size() const { return total_; }

  template <class T, class Use>
  auto visit(const Position& /*position*/, const Use& use) const {
    return use(load<E>(piece_));
  }

  /// For a reduction that runs later.
  friend Spread without_borrowing(const Spread& spread) {
    return {without_borrowing(ArraySource<E>(spread.piece_)).array(), spread.piece_.origin,
            spread.total_, spread.seam_->serial};
  }

 private:
  Array piece_;
  std::uint64_t total_;
  std::shared_ptr<Seam> seam_ = std::make_shared<Seam>();
};

/// Fills the seams of a job's spread arrays for as long as it lives.
class Seams {
 public:
  /// Reads this rank's part. Does not communicate, so it may throw.
  Seams(const Job& job, const std::vector<Device>& devices) : total_(job.count) {
    for (const Array& array : job.map.arrays) {
      if (array.seam == nullptr) continue;
      if (arrays_.empty()) piece_ = {array.origin, array.size};
      if (array.origin != piece_.first || array.size != piece_.count) {
        fail<InvalidArgument>({"arrays that are zipped must be spread in the same pieces"});
      }
      arrays_.push_back(&array);
      Head& head = heads_.emplace_back(Head{piece_});
      copy_elements(array, {0, std::min(array.size, row_size)}, head.bytes.data(), devices);
      if (const Part row = last_row(); row.count != 0) {
        copy_elements(array, {row.first - piece_.first, piece_.end() - row.first},
                      seam(array).bytes.data(), devices);
      }
    }
  }
  Seams(const Seams&) = delete;
  Seams& operator=(const Seams&) = delete;
  ~Seams() {
    for (const Array* array : arrays_) array->seam->size = 0;
  }

  [[nodiscard]] std::size_t size() const { return arrays_.size(); }

  /// Tells these arrays from others, whose elements the ranks cannot compare. Without that, calls
  /// from several threads could meet in different orders and mix their pieces.
  [[nodiscard]] std::string names() const {
    std::uint64_t mixed = 0;  // A sum, since compilers differ in the order of a map's arguments.
    for (const Array* array : arrays_) mixed += checksum(cat({seam(*array).serial}));
    return cat({arrays_.size(), " ", mixed});
  }

  /// Borrows the missing elements. All ranks call it.
  void exchange(const Ranks& ranks) {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const std::vector<Head> heads = ranks.gather(heads_[i]);
      require_whole(heads);
      const Part row = last_row();
      const std::size_t size = size_of(arrays_[i]->type);
      Seam& filled = seam(*arrays_[i]);
      for (const auto& [piece, bytes] : heads) {
        if (piece.first < piece_.end() || piece.first >= row.end()) continue;
        std::char_traits<char>::copy(&filled.bytes[(piece.first - row.first) * size], bytes.data(),
                                     std::min(piece.count, row.end() - piece.first) * size);
      }
      static_cast<Array&>(filled) = {.type = arrays_[i]->type,
                                     .size = row.count,
                                     .origin = row.first,
                                     .host = filled.bytes.data()};
    }
  }

  /// This rank's elements in `round`: those in rows that it holds whole, and those in its seam.
  [[nodiscard]] std::array<Part, 2> own(Part round) const {
    const std::uint64_t first = divide_up(piece_.first, row_size) * row_size;
    const Part row = last_row();
    const auto clip = [&](std::uint64_t from, std::uint64_t to) {
      from = std::max(from, round.first);
      return Part{from, std::max(std::min(to, round.end()), from) - from};
    };
    return {clip(first, row.count != 0 ? row.first : piece_.end()), clip(row.first, row.end())};
  }

 private:
  struct Head {
    Part piece;
    RowBytes bytes{};
  };

  static Seam& seam(const Array& array) { return static_cast<Seam&>(*array.seam); }

  /// The row that starts in this piece and is not complete in it, if there is one.
  [[nodiscard]] Part last_row() const {
    const std::uint64_t first = piece_.end() / row_size * row_size;
    if (first == piece_.end() || first < piece_.first || piece_.end() >= total_) return {};
    return {first, std::min(row_size, total_ - first)};
  }

  void require_whole(const std::vector<Head>& heads) const {
    std::uint64_t end = 0;
    bool follow = true;
    for (const Head& head : heads) {
      follow = follow && head.piece.first == end;
      end = head.piece.end();
    }
    if (!follow || end != total_) {
      fail<InvalidArgument>(
          {"a spread array serves only reducers on its own cluster, and not rows()"});
    }
  }

  std::uint64_t total_;
  Part piece_;
  std::vector<const Array*> arrays_;
  std::vector<Head> heads_;
};

}  // namespace clfold::detail
