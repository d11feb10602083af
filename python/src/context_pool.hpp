#pragma once

#include <list>

#include "cpn/context.hpp"
#include "gil.hpp"

namespace cpn::python {

/// Contexts with the same options, made on demand and lent to one call at a time. Their long calls
/// run Python's signal handlers, and are cancelled if one raises. Every member needs the GIL.
class ContextPool {
 public:
  /// A context for as long as this lives. Make and end it with the GIL; use it without.
  class Lease {
   public:
    explicit Lease(ContextPool& pool);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Context& context() { return held_.front(); }

    /// Runs `work(Context&)` on `stream`, and unless the pool is one that queues, waits for it.
    template <class Work>
    void run(std::uintptr_t stream, const Work& work) {
      if (stream != 0 || pool_.queues_) set_stream(stream);
      // The stream's owner may destroy it once the call is over.
      const bool leave = stream != 0 && !pool_.queues_;
      try {
        work(context());
        if (!pool_.queues_) context().synchronize();
      } catch (...) {
        if (leave) set_stream(0);
        throw;
      }
      if (leave) set_stream(0);
    }

   private:
    void set_stream(std::uintptr_t stream);

    ContextPool& pool_;
    std::list<Context> held_;
  };

  /// @param queues whether calls on device arrays return before their work is done
  ContextPool(ContextOptions options, bool queues);
  ContextPool(const ContextPool&) = delete;
  ContextPool& operator=(const ContextPool&) = delete;

  /// `Lease::run`, without the GIL.
  template <class Work>
  void run(std::uintptr_t stream, const Work& work) {
    Lease lease(*this);
    const WithoutGil unlocked;
    lease.run(stream, work);
  }

  /// `Context::synchronize` for each context that is not lent.
  void synchronize();

 private:
  ContextOptions options_;
  bool queues_;
  std::list<Context> idle_;
};

}  // namespace cpn::python
