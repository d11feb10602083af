#include "cpn/context.hpp"

#include <algorithm>
#include <charconv>

#include "network/backend.hpp"
#include "network/fail.hpp"
#include "network/threads.hpp"

namespace cpn {
namespace {

using detail::fail;

constexpr int kMaxThreads = 4096;
constexpr std::int64_t kSmallestBudget = 1 << 20;

/// N from "cuda:N", 0 from "cuda", and otherwise -1.
int cuda_index(std::string_view device) {
  if (device == "cuda") return 0;
  if (!device.starts_with("cuda:")) return -1;
  int index = -1;
  const char* end = device.data() + device.size();
  return std::from_chars(device.data() + device.find(':') + 1, end, index).ptr == end ? index : -1;
}

void require_tuning(const std::string& name) {
  const std::vector<std::string> known = cuda_tunings();
  if (std::ranges::find(known, name) != known.end()) return;
  std::string choices;
  for (const std::string& choice : known) choices.append(choice).append(", ");
  fail("Context: there is no tuning \"{}\"; {}", name,
       known.empty() ? "this build has no CUDA backend" : "use " + choices + "or leave it empty");
}

std::unique_ptr<detail::Backend> make_backend(ContextOptions options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("Context: threads is {}, but must be from 1 to {}, or 0 for the default", options.threads,
         kMaxThreads);
  }
  if (options.memory_budget < kSmallestBudget) {
    fail("Context: memory_budget is {} bytes, but must be at least {}", options.memory_budget,
         kSmallestBudget);
  }
  if (!options.tuning.empty()) require_tuning(options.tuning);
  if (options.threads == 0) options.threads = std::min(detail::default_threads(), kMaxThreads);

  if (options.device == "reference") return detail::make_reference_backend(options);
  if (options.device == "cpu") return detail::make_cpu_backend(options);
  if (options.device == "auto") {
    for (int index = 0, count = cuda_device_count(); index < count; ++index) {
      try {
        return detail::make_cuda_backend(options, index);
      } catch (const DeviceError&) {
        continue;  // Too old, or taken: the next one may work.
      }
    }
    return detail::make_cpu_backend(options);
  }
  const int index = cuda_index(options.device);
  if (index < 0) {
    fail("Context: there is no device \"{}\"; use auto, reference, cpu, cuda or cuda:N",
         options.device);
  }
  return detail::make_cuda_backend(options, index);
}

}  // namespace

Context::Context(const ContextOptions& options) : backend_(make_backend(options)) {}
Context::Context(std::in_place_t /*tag*/, std::unique_ptr<detail::Backend> backend)
    : backend_(std::move(backend)) {}
Context Context::over(std::unique_ptr<detail::Backend> backend) {
  return {std::in_place, std::move(backend)};
}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

std::string Context::device() const { return backend_->device(); }
std::string Context::description() const { return backend_->description(); }
int Context::threads() const { return backend_->options().threads; }
void Context::set_stream(void* stream) { backend_->set_stream(stream); }
void Context::synchronize() { backend_->synchronize(); }
Statistics Context::statistics() { return backend_->statistics(); }
void Context::set_progress(ProgressCallback progress) {
  backend_->set_progress(std::move(progress));
}

std::string_view version() { return CPN_VERSION; }

}  // namespace cpn
