#pragma once

#include <nanobind/nanobind.h>

namespace cpn::python {

/// Adds TableModel to cpn._core, after Network.
void bind_table(nanobind::module_& module);

}  // namespace cpn::python
