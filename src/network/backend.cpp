#include "network/backend.hpp"

#include <cstring>

#include "network/fail.hpp"

namespace cpn::detail {
namespace {

[[noreturn]] void refuse_device_memory(const char* operation, const char* name) {
  fail("{}: {} is in device memory, but the context runs on the host; use device \"cuda\"",
       operation, name);
}

}  // namespace

std::shared_ptr<void> Backend::allocate(std::int64_t bytes) {
  return {allocate_aligned(bytes), free_aligned};
}

void Backend::fetch(const void* from, void* to, std::int64_t bytes) {
  std::memcpy(to, from, bytes);
}

void Backend::mean_by_winner(const Rows& rows, const std::int32_t* winners, MatrixView<float> means,
                             MatrixView<std::int64_t> counts) {
  sum_by_winner(rows, winners, means.rows()).round(options_.threads, means, counts);
}

void require_host(const Rows& rows) {
  for (int p = 0; p < rows.part_count(); ++p) {
    if (rows.part(p).values.memory() == Memory::device) {
      refuse_device_memory(rows.operation, rows.part(p).name);
    }
  }
}

void require_host(const Query& query) {
  require_host(query.rows);
  if (query.views_in(Memory::device) > 0) refuse_device_memory(query.rows.operation, "a result");
}

}  // namespace cpn::detail
