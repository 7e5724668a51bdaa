// Lists the platforms and devices, their limits, and whether each keeps the same-bits promise.
#include <CLI/CLI.hpp>
#include <clfold/clfold.hpp>
#include <iostream>

namespace {

const char* yes_or_no(bool answer) { return answer ? "yes" : "no"; }

void describe(const clfold::Device& device, bool with_extensions) {
  const clfold::DeviceInfo& info = device.info();
  const auto& [x, y, z] = info.max_group_extent;
  std::cout << "    type             " << (device.is_gpu() ? "gpu " : "")
            << (device.is_cpu() ? "cpu " : "") << "by " << info.vendor << '\n'
            << "    version          " << info.version << ", driver " << info.driver_version << '\n'
            << "    compute units    " << info.compute_units << '\n'
            << "    largest group    " << info.max_group_size << " (" << x << " x " << y << " x "
            << z << ")\n"
            << "    global memory    " << (info.global_memory >> 20U) << " MiB, "
            << (info.max_buffer_size >> 20U) << " MiB in one buffer\n"
            << "    local memory     " << (info.local_memory >> 10U) << " KiB\n"
            << "    constant memory  " << (info.constant_memory >> 10U) << " KiB\n"
            << "    images           " << yes_or_no(info.has_images) << '\n'
            << "    fp64             " << yes_or_no(device.has_fp64()) << '\n'
            << "    same bits        float: " << yes_or_no(device.keeps_promise<float>())
            << ", double: " << yes_or_no(device.keeps_promise<double>()) << '\n';
  if (with_extensions) std::cout << "    extensions       " << info.extensions << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Lists the OpenCL devices and their limits.");
  bool with_extensions = false;
  app.add_flag("--extensions", with_extensions, "List the extensions too");
  CLI11_PARSE(app, argc, argv);

  std::string platform;
  int index = 0;
  for (const clfold::Device& device : clfold::devices()) {
    if (device.info().platform != platform) {
      platform = device.info().platform;
      std::cout << platform << '\n';
    }
    const bool is_default = device == clfold::device();
    std::cout << "  " << index++ << ": " << device.name() << (is_default ? " (default)\n" : "\n");
    describe(device, with_extensions);
  }
  const bool is_listed = clfold::devices().front().is_host();
  if (clfold::device().is_host() && !is_listed) std::cout << "The default is the host.\n";
  const std::string skipped = clfold::skipped_devices();
  if (!skipped.empty()) std::cout << "Skipped\n" << skipped;
} catch (const std::exception& error) {
  std::cerr << "devices: " << error.what() << '\n';
  return 1;
}
