// The checkpoint reader: it refuses with an InvalidArgument, or gives work that is safe to resume.
#include "clfold/checkpoint/format.hpp"
#include "fuzz/fuzz.hpp"

namespace {

using namespace clfold::detail;
using fuzz::require;
using Format = CheckpointFormat;

void read(std::string_view bytes) {
  SavedWork work;
  try {
    work = Format::decode(std::string(bytes), "path");
  } catch (const clfold::InvalidArgument& error) {
    require(contains(error.what(), "\"path\""), "a refusal names the file");
    return;
  }
  std::uint64_t end = 0;
  for (const PartialResults::Tree& tree : work.trees) {
    const Part part = tree.part;
    require(part.first >= end && part.end() > part.first, "trees are in order and apart");
    end = part.end();
    require(end <= work.job.count, "trees lie inside the job");
    require(end % row_size == 0 || end == work.job.count, "a tree ends with a row or the job");
    require(std::has_single_bit(part.count) ? part.first % part.count == 0 : end == work.job.count,
            "a tree is an aligned power of two, or the last");
  }
  for (const PartialResults::Tree& total : work.totals) {
    require(total.part.first == 0 && total.part.count <= work.job.count, "totals start the job");
    require(total.part.count % row_size == 0 || total.part.count == work.job.count,
            "a total ends with a row or the job");
  }
  const std::string written = Format::encode(work);
  require(Format::encode(Format::decode(written, "path")) == written, "what is written reads back");
}

}  // namespace

void fuzz::run(std::string_view bytes) {
  read(bytes);
  read(seal(std::string(bytes)));  // No fuzzer would guess the checksum.
}
