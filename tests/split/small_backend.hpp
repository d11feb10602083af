// The CPU, made to behave like a device with little memory, so that streaming is quick to test.
#pragma once

#include "network/fail.hpp"
#include "network/split/streaming.hpp"

namespace cpn::test {

class SmallBackend final : public detail::Backend {
 public:
  SmallBackend(const ContextOptions& options, std::int64_t bytes)
      : Backend(options),
        cpu_(detail::make_cpu_backend(options)),
        free_(std::make_shared<std::int64_t>(bytes)) {}

  std::string device() const override { return "small"; }
  std::string description() const override { return device(); }
  Statistics statistics() override { return cpu_->statistics(); }

  InputView hold(InputView values, std::shared_ptr<void>& owner) override {
    owner = take(values.rows() * values.cols() * size_of(values.dtype()));
    return values;
  }
  InputView keep(InputView values, std::shared_ptr<void>& /*owner*/) override { return values; }

  std::int64_t room() const override { return *free_; }
  std::int64_t missing_bytes(const detail::Query& query) const override {
    std::int64_t bytes = 0;
    for (const detail::Table* table : tables_of(query)) bytes += missing_bytes(*table);
    return bytes;
  }

  void read(const detail::Rows& rows, std::span<const std::int64_t> picks,
            MatrixView<float> out) override {
    cpu_->read(rows, picks, out);
  }

  void recall(const detail::Query& query) override {
    if (needs_streaming(*this, query)) return recall_streamed(*this, query);
    for (const detail::Table* table : tables_of(query)) bring(*table);
    cpu_->recall(query);
  }

  void blend(const detail::Query& query, std::span<const rules::Key> winners) override {
    cpu_->blend(query, winners);
  }

  detail::PartialSums sum_by_winner(const detail::Rows& rows, const std::int32_t* winners,
                                    std::int64_t units) override {
    return cpu_->sum_by_winner(rows, winners, units);
  }

  void distance_to_winner(const detail::Rows& rows, const std::int32_t* winners,
                          const detail::Table& table, float* distances) override {
    if (winners != nullptr && table.units() > detail::kFewestStreamedUnits &&
        missing_bytes(table) > room()) {
      return distance_to_gathered_winner(*this, rows, winners, table, distances);
    }
    bring(table);
    cpu_->distance_to_winner(rows, winners, table, distances);
  }

  void learn_instars(const detail::Walk& walk, detail::Layer& layer) override {
    cpu_->learn_instars(walk, layer);
  }

  void learn_outstars(const detail::Rows& rows, std::span<const std::int64_t> order,
                      std::span<const std::int32_t> winners, std::span<const float> rates,
                      MatrixView<float> outstar) override {
    cpu_->learn_outstars(rows, order, winners, rates, outstar);
  }

 private:
  struct Copy : detail::Mirror {
    std::int64_t units = 0;
    std::shared_ptr<void> memory;
  };

  static std::vector<const detail::Table*> tables_of(const detail::Query& query) {
    std::vector tables = {&query.layer->table()};
    for (const detail::Output& output : query.outputs) {
      if (output.outstar != nullptr && output.outstar != tables[0])
        tables.push_back(output.outstar);
    }
    return tables;
  }

  std::shared_ptr<void> take(std::int64_t bytes) {
    if (bytes > *free_) detail::fail<DeviceError>("out of memory: {} of {}", bytes, *free_);
    *free_ -= bytes;
    return {nullptr, [bytes, free = free_](void*) { *free += bytes; }};
  }

  std::int64_t missing_bytes(const detail::Table& table) const {
    return table.peek<Copy>(key_, [&](Copy& copy) -> std::int64_t {
      if (copy.units == table.units()) return 0;
      copy.memory.reset();
      return table.units() * table.dim() * 4;
    });
  }

  void bring(const detail::Table& table) {
    const std::int64_t bytes = missing_bytes(table);
    table.peek<Copy>(key_, [&](Copy& copy) {
      if (bytes > 0) copy.memory = take(bytes);
      copy.units = table.units();
    });
  }

  static inline int made_ = 0;
  int key_ = made_++;
  std::unique_ptr<Backend> cpu_;
  std::shared_ptr<std::int64_t> free_;
};

}  // namespace cpn::test
