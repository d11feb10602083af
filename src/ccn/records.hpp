#pragma once

#include "ccn/codebook.hpp"
#include "ccn/neurons.hpp"

namespace cpn::ccn {

/// The state of a RecordMemory. Symbol i of a zone has the frequency in the middle of cell i, and
/// an amplitude of 1. A codebook holds just the symbols that some record has.
struct Records {
  explicit Records(const RecordOptions& given);

  /// Exact, since the spacing is a multiple of 2^-24.
  float frequency_of(std::int32_t id) const { return static_cast<float>(id * grid().spacing); }
  std::int32_t id_of(float frequency) const { return grid().cell(frequency); }
  std::int64_t symbol_limit() const { return static_cast<std::int64_t>(1 / grid().spacing) + 1; }
  const Grid& grid() const { return neurons.trained().grid(); }

  RecordOptions options;
  Neurons neurons;
  std::vector<Codebook> codebooks;
};

}  // namespace cpn::ccn
