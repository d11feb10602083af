#pragma once

#include <nanobind/nanobind.h>

namespace cpn::python {

/// Adds NeuronMemory and RecordMemory to cpn._core.
void bind_ccn(nanobind::module_& module);

}  // namespace cpn::python
