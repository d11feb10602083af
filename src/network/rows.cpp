#include "network/rows.hpp"

#include <algorithm>

#include "cpu/primitives.hpp"
#include "network/fail.hpp"
#include "network/model.hpp"

namespace cpn::detail {

Rows plain_rows(const char* operation, const char* name, InputView values, Missing missing) {
  if (values.rows() < 0 || values.cols() < 1 || values.cols() > kMaxWidth) {
    fail("{}: {} has {} rows and {} columns, but needs 1 to {} columns, with one sample to a row",
         operation, name, values.rows(), values.cols(), kMaxWidth);
  }
  if (values.data() == nullptr && values.rows() > 0) {
    fail("{}: {} has {} rows but its pointer is null", operation, name, values.rows());
  }
  return {.first = {.values = values, .name = name},
          .masked = missing == Missing::mask,
          .operation = operation};
}

void require_paired(const Rows& x, const Rows& y) {
  if (x.count() != y.count()) {
    fail("{}: x has {} rows but y has {}; each row of x needs its row of y", x.operation, x.count(),
         y.count());
  }
}

Rows competing_rows(Rows plain, Activation activation) {
  plain.first.normalise = activation == Activation::cosine;
  if (!plain.first.normalise) plain.first.largest = rules::largest_value(plain.dim());
  return plain;
}

Rows joint_rows(const Rows& x, float x_scale, const Rows& y, float y_scale) {
  Rows joint = x;
  joint.second = y.first;
  joint.first.scale = x_scale;
  joint.second.scale = y_scale;
  for (Part* part : {&joint.first, &joint.second}) {
    if (part->normalise) continue;
    // The half leaves room for the roundings of scaling, there and back.
    part->largest = rules::largest_value(joint.dim()) / 2 / std::max(part->scale, 1.0F);
  }
  return joint;
}

bool normalise_unit(const Rows& rows, float* unit) {
  for (int p = 0; p < rows.part_count(); ++p) {
    const Part& part = rows.part(p);
    if (part.normalise && !cpu::normalise(unit, part.dim())) return false;
    unit += part.dim();
  }
  return true;
}

void refuse(const Rows& rows, const BadRow& bad) {
  const Part& part = rows.part(bad.part);
  const std::string where = rows.operation + (": row " + std::to_string(rows.first_row + bad.row));
  switch (bad.fault) {
    case rules::Fault::not_a_number:
      fail("{}, column {} of {} is NaN; if it stands for a missing value, set missing to \"mask\"",
           where, bad.col, part.name);
    case rules::Fault::infinite:
      fail("{}, column {} of {} is infinite, or beyond the range of float32", where, bad.col,
           part.name);
    case rules::Fault::too_large:
      fail(
          "{}, column {} of {} is too large: above {:.3g} in magnitude, scores could overflow "
          "float32; scale the data down",
          where, bad.col, part.name, part.largest);
    case rules::Fault::null_vector:
      fail("{} of {} is a null vector, which has no direction under cosine; use euclidean", where,
           part.name);
    default:
      fail(
          "{} of {} and the units near it are so small that their scores underflow float32; "
          "scale the data up",
          where, part.name);
  }
}

}  // namespace cpn::detail
