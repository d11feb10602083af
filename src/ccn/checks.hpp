// Checks of what a caller gives a memory of neurons.
#pragma once

#include <memory>

#include "cpn/ccn.hpp"

namespace cpn::ccn {

/// Values on the host, as float32.
Matrix<float> read(const char* operation, const char* name, InputView values);

/// @param absent where NaN is allowed: wherever this has one
void require_unit_range(const char* operation, const char* name, const Matrix<float>& values,
                        std::int64_t first_row, const Matrix<float>* absent = nullptr);

/// The options, checked, and with a threshold for each zone.
NeuronOptions completed(NeuronOptions options, const char* name);

/// The centres of free neurons: one row for all, or one for each.
std::shared_ptr<const Matrix<float>> read_starts(const NeuronOptions& options, const char* name);

}  // namespace cpn::ccn
