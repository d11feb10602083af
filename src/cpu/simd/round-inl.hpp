// Rounding rows and units to the screen's integers, a lane for each. Every vector has its own
// scale.

/// Four 8-bit components to a word, multiplied by VNNI, which takes the rows as unsigned.
/// Highway 1.0 has no such operation, and assembly needs no compiler target of its own.
struct Bytes {
  static constexpr int kPerWord = 4;
  static constexpr std::uint32_t kSignBits = 0x80808080U;
  static constexpr int kRowOffset = 128;

  static bool available() {
    unsigned a = 0, b = 0, c = 0, d = 0;
    __get_cpuid_count(7, kLanes == 16 ? 0 : 1, &a, &b, &c, &d);
    return (kLanes == 16 ? c >> 11 & 1 : a >> 4 & 1) != 0;
  }

  static HWY_INLINE VI multiply_add(VI rows, VI unit, VI sum) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(rows.raw), "v"(unit.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(rows.raw), "x"(unit.raw));
#endif
    return sum;
  }
};

/// Two 16-bit components to a word. Vectors are scaled by length, so that no sum overflows.
struct Shorts {
  static constexpr int kPerWord = 2;
  static constexpr std::uint32_t kSignBits = 0x80008000U;
  static constexpr int kRowOffset = 0;

  static HWY_INLINE VI multiply_add(VI rows, VI unit, VI sum) {
    VI products;
    asm("vpmaddwd %2, %1, %0" : "=v"(products.raw) : "v"(rows.raw), "v"(unit.raw));
    asm("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
    return sum;
  }
};

/// What rounding found, for each lane.
struct RoundedLanes {
  HWY_ALIGN float scale[kLanes];  ///< the value of one integer step
  HWY_ALIGN float length[kLanes];
  HWY_ALIGN float residual[kLanes];
  HWY_ALIGN float own_length[kLanes];  ///< without the half that stands for gaps
  HWY_ALIGN float dot_centre[kLanes];  ///< for vectors that are not centred
  HWY_ALIGN std::int32_t sum[kLanes];  ///< of the integers
};

/// Rounds up to `kLanes` vectors, and writes word j of them all at `words + j * stride`.
/// Components are signed, or if `as_rows`, offset by `Words::kRowOffset`. Returns false, with
/// nothing written, for units that overflow the screen of partial rows.
template <class Words>
bool round_lanes(const float* const* x, int count, const Packed& packed, bool as_rows,
                 std::int32_t* words, int stride, RoundedLanes& out, Workspace& workspace) {
  const int dim = static_cast<int>(packed.centre.size());
  const int padded = packed.words * Words::kPerWord;
  const float* centre = packed.centre.data();
  float* columns = workspace.get<float>(Workspace::kTile, std::int64_t{padded} * kLanes);
  VF peaks[2] = {splat(0x1p-60F), splat(0)};  // The floor keeps the scale's inverse finite.
  const auto keep = [&](int i, VF column) HWY_ATTR {
    hn::Store(column, df, columns + i * kLanes);
    peaks[0] = hn::Max(peaks[0], hn::Abs(column));
    std::swap(peaks[0], peaks[1]);
  };
  VF dot_centre = splat(0);
  VF own_squares = splat(0);
  if (packed.gap_weight > 0) {
    const VF weight = splat(packed.gap_weight);
    const VF half_inverse = splat(0.5F / packed.gap_weight);
    for_each_column(x, count, dim, [&](int i, VF column) HWY_ATTR {
      const Mask observed = hn::Eq(column, column);
      const VF value = hn::IfThenElseZero(observed, hn::Sub(column, splat(centre[i])));
      own_squares = hn::MulAdd(value, value, own_squares);
      keep(i, value);
      keep(dim + i, as_rows ? hn::IfThenZeroElse(observed, weight)
                            : hn::Mul(hn::Mul(value, half_inverse), value));
    });
    const VF largest = splat(2 * rules::largest_value(dim));
    if (!as_rows && any(hn::Gt(hn::Max(peaks[0], peaks[1]), largest))) return false;
  } else if (!as_rows || rules::centres_rows(packed.screening.activation)) {
    for_each_column(x, count, dim,
                    [&](int i, VF column) HWY_ATTR { keep(i, hn::Sub(column, splat(centre[i]))); });
  } else {
    for_each_column(x, count, dim, [&](int i, VF column) HWY_ATTR {
      column = hn::IfThenElseZero(hn::Eq(column, column), column);
      dot_centre = hn::MulAdd(column, splat(centre[i]), dot_centre);
      keep(i, column);
    });
  }
  for (int i = packed.screening.dim; i < padded; ++i) keep(i, splat(0));

  VF steps = hn::Div(splat(127), hn::Max(peaks[0], peaks[1]));
  if constexpr (Words::kPerWord == 2) {
    VF squares = splat(1);
    for (int i = 0; i < padded; ++i) {
      const VF value = hn::Mul(hn::Load(df, columns + i * kLanes), steps);
      squares = hn::MulAdd(value, value, squares);
    }
    // Rounding adds at most sqrt(dim) / 2 to this length, which leaves it below 2^15.
    steps = hn::Mul(steps, hn::Div(splat(32000), hn::Sqrt(squares)));
  }

  constexpr int kBits = 32 / Words::kPerWord;
  const VI sign_bits = hn::Set(di, static_cast<std::int32_t>(Words::kSignBits));
  const VI flip = as_rows && Words::kRowOffset != 0 ? hn::Zero(di) : sign_bits;
  VF squares[2] = {splat(0), splat(0)};
  VF errors[2] = {splat(0), splat(0)};
  VI sum = hn::Zero(di);
  for (int j = 0; j < packed.words; ++j) {
    VI word = sign_bits;
    CPN_UNROLL for (int c = 0; c < Words::kPerWord; ++c) {
      const VF value = hn::Mul(hn::Load(df, columns + (j * Words::kPerWord + c) * kLanes), steps);
      // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
      const VF shifted = hn::Add(value, splat(0x1.8p23F));
      const VI whole = hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, splat(0x1.8p23F)));
      const VF error = hn::Sub(value, hn::Sub(shifted, splat(0x1.8p23F)));
      squares[c % 2] = hn::MulAdd(value, value, squares[c % 2]);
      errors[c % 2] = hn::MulAdd(error, error, errors[c % 2]);
      sum = hn::Add(sum, whole);
      word = hn::Add(word, hn::ShiftLeftSame(whole, c * kBits));
    }
    hn::Store(hn::Xor(word, flip), di, words + std::int64_t{j} * stride);
  }

  const VF scale = hn::Div(splat(1), steps);
  const auto length = [&](const VF* parts) HWY_ATTR {
    // The small term stands for squares that have underflowed.
    return hn::Mul(hn::Sqrt(hn::Add(hn::Add(parts[0], parts[1]), splat(0x1p-40F))), scale);
  };
  hn::Store(scale, df, out.scale);
  const VF whole_length = length(squares);
  hn::Store(whole_length, df, out.length);
  hn::Store(packed.gap_weight > 0 ? hn::Sqrt(own_squares) : whole_length, df, out.own_length);
  hn::Store(length(errors), df, out.residual);
  hn::Store(dot_centre, df, out.dot_centre);
  hn::Store(sum, di, out.sum);
  return true;
}

template <class Words>
void pack(const Layer& layer, std::span<const std::int32_t> units, Packed& packed,
          Workspace& workspace) {
  const int word_count = packed.words;
  auto* words = workspace.get<std::int32_t>(Workspace::kWords, std::int64_t{word_count} * kLanes);
  for (std::int64_t first = 0; first < std::ssize(units); first += kLanes) {
    const int count = static_cast<int>(std::min<std::int64_t>(kLanes, std::ssize(units) - first));
    const float* w[kLanes];
    for (int lane = 0; lane < count; ++lane) w[lane] = layer.row(units[first + lane]);
    RoundedLanes rounded;
    if (!round_lanes<Words>(w, count, packed, false, words, kLanes, rounded, workspace)) {
      packed.overflows = true;
      return;
    }

    for (int lane = 0; lane < count; ++lane) {
      const std::int32_t unit = units[first + lane];
      const int place = unit % kGroupUnits;
      const bool live = !layer.removed(unit);
      Group& group = packed.group(unit / kGroupUnits);
      group.start[place] = -Words::kRowOffset * rounded.sum[lane];
      group.scale[place] = live ? rounded.scale[lane] : 0;
      group.bias[place] =
          live ? rules::unit_bias(layer.activation(), rounded.own_length[lane]) : rules::infinity();
      packed.measures[unit] =
          live ? rules::Rounded{rounded.length[lane], rounded.residual[lane]} : rules::Rounded{};
      std::int32_t* to = group.words() + place;
      for (int j = 0; j < word_count; ++j) to[j * kGroupUnits] = words[j * kLanes + lane];
    }
  }
  for (std::size_t n = 0; n < units.size(); ++n) {
    const std::int64_t index = units[n] / kGroupUnits;
    if (n > 0 && units[n - 1] / kGroupUnits == index) continue;
    rules::Rounded& widest = packed.group(index).widest = {};
    for (const auto unit : std::span(packed.measures).subspan(index * kGroupUnits, kGroupUnits)) {
      widest = {std::max(widest.length, unit.length), std::max(widest.residual, unit.residual)};
    }
  }
}
