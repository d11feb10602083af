// How training sees that it has only some of the rows.
#pragma once

#include "cpn/ranks.hpp"
#include "network/backend.hpp"

namespace cpn::detail {

/// A backend for rows that are one rank's share. It works as `own` does, which outlives it, except
/// that a rank may have no rows, and that two calls are collective: means are over the rows of all
/// ranks, and the picks of `read` number those rows and are the same on every rank.
std::unique_ptr<Backend> make_rank_backend(Backend& own, Ranks& ranks);

/// The ranks of such a backend, and for any other `Ranks::alone()`.
Ranks& ranks_of(Backend& backend);

}  // namespace cpn::detail
