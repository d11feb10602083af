#include "context_pool.hpp"

#include <bit>

namespace cpn::python {
namespace {

/// A handler's exception stays set, and the `Cancelled` that follows gives way to it.
bool run_signal_handlers(const Progress& /*progress*/) {
  const WithGil locked;
  return PyErr_Occurred() == nullptr && PyErr_CheckSignals() == 0;
}

}  // namespace

ContextPool::Lease::Lease(ContextPool& pool) : pool_(pool) {
  if (pool.idle_.empty()) {
    const WithoutGil unlocked;
    held_.emplace_back(pool.options_);
  } else {
    held_.splice(held_.begin(), pool.idle_, pool.idle_.begin());
  }
}

ContextPool::Lease::~Lease() { pool_.idle_.splice(pool_.idle_.begin(), held_); }

void ContextPool::Lease::set_stream(std::uintptr_t stream) {
  context().set_stream(std::bit_cast<void*>(stream));
}

ContextPool::ContextPool(ContextOptions options, bool queues)
    : options_(std::move(options)), queues_(queues) {
  options_.progress = run_signal_handlers;
}

void ContextPool::synchronize() {
  std::list<Lease> leases;
  while (!idle_.empty()) leases.emplace_back(*this);
  const WithoutGil unlocked;
  for (Lease& lease : leases) lease.context().synchronize();
}

}  // namespace cpn::python
