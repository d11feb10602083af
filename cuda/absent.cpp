// Stands in for the CUDA backend in a build without it.
#include "ccn/neurons.hpp"
#include "network/backend.hpp"
#include "network/fail.hpp"

namespace cpn {

int cuda_device_count() { return 0; }

std::vector<std::string> cuda_tunings() { return {}; }

std::unique_ptr<detail::Backend> detail::make_cuda_backend(const ContextOptions& /*options*/,
                                                           int /*device*/) {
  fail<DeviceError>(
      "this build of cpn has no CUDA backend; use device \"cpu\", or install the CUDA toolkit and "
      "build again");
}

// No context of this build has a GPU to call it for.
void ccn::run_on_gpu(detail::Backend& /*backend*/, const Neurons& /*neurons*/,
                     const Task& /*task*/) {}

}  // namespace cpn
