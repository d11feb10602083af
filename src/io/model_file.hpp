// Part of a network's file, for a process that is to hold no more.
#pragma once

#include "io/safetensors.hpp"
#include "network/model.hpp"

namespace cpn::detail {

std::int64_t units_in(const Safetensors& file);

/// A model of `count` of those units, from `first` on, and of no map.
Model unpack_units(Safetensors file, std::int64_t first, std::int64_t count);

}  // namespace cpn::detail
