// Softmax, or its LOGARITHM, of each row.

#include "rows.glsl"

DEFINE_TEAM_FOLD(Real, team_maximum, op_maximum, subgroupShuffleXor)

void main() {
  hold_row();
  Real largest = LOWEST;
  FOR_ELEMENTS largest = op_maximum(largest, ELEMENT);
  largest = team_maximum(largest);

  Real sum = 0, ones = 0;
  FOR_ELEMENTS {
    Real shifted = op_subtract(ELEMENT, largest);
    Real weight = op_exp(shifted);
#if LOGARITHM
    // Summed apart, the maxima's ones do not round the small weights away.
    if (shifted == 0) {
      ones += 1;
      weight = 0;
    }
#elif ITEMS
    ELEMENT = weight;
#endif
    sum += weight;
  }
  sum = team_sum(sum);

#if LOGARITHM
  precise Real ties = team_sum(ones) - 1;
  precise Real rest = sum + ties;
  Real log_sum = op_log1p(rest);
  FOR_ELEMENTS WRITE(op_subtract(op_subtract(ELEMENT, largest), log_sum));
#elif ITEMS
  FOR_ELEMENTS WRITE(ELEMENT / sum);
#else
  FOR_ELEMENTS WRITE(op_exp(op_subtract(ELEMENT, largest)) / sum);
#endif
}
