// The C++ API of counterpropagation networks.
#pragma once

#include "cpn/context.hpp"
#include "cpn/error.hpp"
#include "cpn/io.hpp"
#include "cpn/matrix.hpp"
#include "cpn/metrics.hpp"
#include "cpn/network.hpp"
#include "cpn/options.hpp"
#include "cpn/table_model.hpp"
#include "cpn/table_rows.hpp"
#include "cpn/training.hpp"
#include "cpn/view.hpp"
