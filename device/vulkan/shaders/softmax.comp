// Softmax, or its LOGARITHM, of each row.

#include "rows.glsl"

DEFINE_TEAM_FOLD(Real, team_maximum, op_maximum, subgroupShuffleXor)

void main() {
  hold_row();
  Real largest = LOWEST;
  FOR_ELEMENTS largest = op_maximum(largest, ELEMENT);
  largest = team_maximum(largest);

  Real sum = 0;
  FOR_ELEMENTS {
    Real weight = op_exp(op_subtract(ELEMENT, largest));
    sum += weight;
#if ITEMS && !LOGARITHM
    ELEMENT = weight;
#endif
  }
  sum = team_sum(sum);

#if LOGARITHM
  Real log_sum = op_log(sum);
  FOR_ELEMENTS WRITE(op_subtract(op_subtract(ELEMENT, largest), log_sum));
#elif ITEMS
  FOR_ELEMENTS WRITE(ELEMENT / sum);
#else
  FOR_ELEMENTS WRITE(op_exp(op_subtract(ELEMENT, largest)) / sum);
#endif
}
