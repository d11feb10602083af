// The C++ API of counterpropagation networks.
#pragma once

#include "cpn/context.hpp"
#include "cpn/error.hpp"
#include "cpn/io.hpp"
#include "cpn/matrix.hpp"
#include "cpn/network.hpp"
#include "cpn/options.hpp"
#include "cpn/training.hpp"
#include "cpn/view.hpp"
