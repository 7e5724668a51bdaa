// Shows work-items and their groups: ids, a local atomic counter, and what a barrier is for.
#include <CLI/CLI.hpp>
#include <clfold/clfold.hpp>
#include <cstdio>

namespace {

struct Item {
  int global_id, local_id, group_id, ticket, counter, racy_counter;
};
CLFOLD_STRUCT(Item, global_id, local_id, group_id, ticket, counter, racy_counter);

constexpr const char* source = R"(
kernel void report(global Item* table) {
  local int counter;
  local int racy_counter;
  if (get_local_id(0) == 0) counter = racy_counter = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  global Item* mine = table + get_global_id(0);
  mine->global_id = get_global_id(0);
  mine->local_id = get_local_id(0);
  mine->group_id = get_group_id(0);
  mine->ticket = atomic_inc(&counter);
#if RACY
  mine->racy_counter = ++racy_counter;  // A data race: not atomic, and read with no barrier.
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  mine->counter = counter;
})";

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Prints what each work-item sees of its group.");
  std::size_t items = 8;
  std::size_t group = 4;
  bool racy = false;
  std::string selector;
  app.add_option("--items", items, "Work-items in all")->check(CLI::Range(1, 1 << 24));
  app.add_option("--group", group, "Work-items in a group")->check(CLI::Range(1, 1 << 24));
  app.add_flag("--racy", racy, "Also count with a plain ++, which is a data race");
  app.add_option("--device", selector, "cpu, gpu, an index, or part of a name");
  CLI11_PARSE(app, argc, argv);

  using namespace clfold;
  const Device on = selector.empty() ? device() : device(selector);
  const Kernel<int> kernel(on, KernelSource(source).declare<Item>().define("RACY", racy ? 1 : 0));
  const Buffer<Item> table(on, items);
  kernel(NDRange(items).group(group), table);

  std::printf("global  local  group  ticket  counter%s\n", racy ? "  plain ++ (data race)" : "");
  for (const Item& item : table.to_vector()) {
    std::printf("%6d %6d %6d %7d %8d", item.global_id, item.local_id, item.group_id, item.ticket,
                item.counter);
    if (racy) std::printf(" %9d", item.racy_counter);
    std::printf("\n");
  }
  if (racy) std::printf("The last column is undefined, however orderly it looks on this device.\n");
} catch (const std::exception& error) {
  std::fprintf(stderr, "work_groups: %s\n", error.what());
  return 1;
}
