#include "cpn/context.hpp"

#include <algorithm>
#include <charconv>

#include "network/backend.hpp"
#include "network/fail.hpp"
#include "network/split/team.hpp"
#include "network/threads.hpp"

namespace cpn {
namespace {

using detail::fail;

constexpr int kMaxThreads = 4096;
constexpr std::int64_t kSmallestBudget = 1 << 20;

/// The numbers in "cuda:N" or "cuda:N,M", 0 for "cuda", and otherwise none.
std::vector<int> cuda_indices(std::string_view device) {
  if (device == "cuda") return {0};
  if (!device.starts_with("cuda:")) return {};
  std::vector<int> indices;
  const char* end = device.data() + device.size();
  for (const char* next = device.data() + device.find(':'); next != end;) {
    int index = -1;
    next = std::from_chars(next + 1, end, index).ptr;
    if (index < 0 || (next != end && *next != ',')) return {};
    indices.push_back(index);
  }
  return indices;
}

std::unique_ptr<detail::Backend> make_gpu_team(const ContextOptions& options,
                                               const std::vector<int>& indices) {
  for (const int index : indices) {
    if (std::ranges::count(indices, index) == 1) continue;
    fail("Context: device \"{}\" names GPU {} twice; name each once", options.device, index);
  }
  ContextOptions own = options;
  own.threads = std::max(options.threads / static_cast<int>(indices.size()), 1);
  std::vector<std::unique_ptr<detail::Backend>> members;
  for (const int index : indices) {
    members.push_back(detail::make_cuda_backend(own, index));
    own.stream = nullptr;
  }
  return detail::make_team(options, std::move(members));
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
  const std::vector<int> indices = cuda_indices(options.device);
  if (indices.empty()) {
    fail(
        "Context: there is no device \"{}\"; use auto, reference, cpu, cuda, cuda:N or a list such "
        "as cuda:0,1",
        options.device);
  }
  return indices.size() == 1 ? detail::make_cuda_backend(options, indices[0])
                             : make_gpu_team(options, indices);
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
