#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cpn/export.hpp"

namespace cpn {

namespace detail {
class Backend;
}

/// How far a long call has come.
struct Progress {
  std::string_view stage;  ///< "recall", "start" or "train"
  std::int64_t done = 0;
  std::int64_t total = 0;
};

/// Called on the caller's thread, a few times a second. Returning false throws `Cancelled`.
using ProgressCallback = std::function<bool(const Progress&)>;

/// How the winners are searched for. It changes the time, never the answer.
enum class Search : std::uint8_t {
  automatic,  ///< by the shape, and by how well the screen does on the data
  screen,     ///< in low precision first, wherever the backend has a screen for the call
  direct,     ///< every unit in float32
};

struct ContextOptions {
  /// "auto", "reference", "cpu", "cuda", "cuda:N", or a list of GPUs to share the work: "cuda:0,1".
  /// "auto" takes a GPU where one works.
  std::string device = "auto";
  /// CPU threads. 0 takes OMP_NUM_THREADS, or else the cores that affinity and CPU quota allow.
  int threads = 0;
  /// A `cudaStream_t`; null is the default stream. With a list of GPUs, it is the first one's.
  void* stream = nullptr;
  /// The most scratch memory, in bytes, that the context holds, whatever the batch and network.
  /// With a list of GPUs, it holds that much for each.
  std::int64_t memory_budget = std::int64_t{1} << 30;
  /// One of `simd_targets()`. Empty takes the environment's CPN_SIMD, or else the best.
  std::string simd = {};
  Search search = Search::automatic;
  ProgressCallback progress = {};
  /// One of `cuda_tunings()`, for a GPU's screen. Empty chooses by the GPU and the shape. A search
  /// that the named one cannot serve throws InvalidArgument.
  std::string tuning = {};
};

/// Which way rows took to their winners, since the context was made.
struct Statistics {
  std::int64_t screened_rows = 0;     ///< decided after a low-precision screen
  std::int64_t second_pass_rows = 0;  ///< of those, close calls that the first list did not settle
  std::int64_t direct_rows = 0;       ///< scored against every unit in float32
  std::int64_t scratch_bytes = 0;     ///< scratch memory held now
};

/// Where calls run: a device, its stream or threads, and scratch memory.
///
/// A context serves one thread at a time. Threads that share a network take a context each.
class CPN_API Context {
 public:
  /// @throws InvalidArgument for a bad option, DeviceError if "cuda" is asked for and none works.
  explicit Context(const ContextOptions& options = {});
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// "reference", "cpu", "cuda:N" or a list such as "cuda:0,1".
  std::string device() const;
  /// For people: "cpu (avx512-vnni, 2 threads)", "cuda:0 (NVIDIA H100)".
  std::string description() const;
  int threads() const;

  /// Queues later calls on `stream`, behind the work that this context has queued so far.
  void set_stream(void* stream);
  void set_progress(ProgressCallback progress);

  /// Waits for queued work.
  /// @throws InvalidArgument for the first bad value that a queued call has met since last time.
  void synchronize();

  /// Waits for queued work, and counts.
  Statistics statistics();

  /// For the library's own use.
  detail::Backend& backend() { return *backend_; }
  static Context over(std::unique_ptr<detail::Backend> backend);

 private:
  Context(std::in_place_t /*tag*/, std::unique_ptr<detail::Backend> backend);

  std::unique_ptr<detail::Backend> backend_;
};

/// The library's version, as "major.minor.patch".
CPN_API std::string_view version();

/// The SIMD targets that this processor can run, best first.
CPN_API std::vector<std::string> simd_targets();

/// The GPUs that CUDA can see; 0 without a driver, or in a build without CUDA.
CPN_API int cuda_device_count();

/// The tunings of the GPU's screen; none in a build without CUDA. They never change an answer.
CPN_API std::vector<std::string> cuda_tunings();

}  // namespace cpn
