// Layer normalization of each row or, unless CENTERED, RMS normalization. The
// variance is taken about the mean, so that a large mean does not cancel it.

#include "rows.glsl"

void main() {
  hold_row();
  Real mean = 0;
#if CENTERED
  FOR_ELEMENTS mean += ELEMENT;
  mean = op_divide(team_sum(mean), Real(columns));
#endif

  Real squares = 0;
  FOR_ELEMENTS {
    Real deviation = op_subtract(ELEMENT, mean);
    squares += deviation * deviation;
  }
  Real factor = 1 / sqrt(team_sum(squares) / Real(columns) + epsilon);

  FOR_ELEMENTS {
    Real value = op_subtract(ELEMENT, mean) * factor;
#if HAS_SCALE
    value *= READ(gain, 0);
#endif
#if HAS_BIAS
    value += READ(bias, 0);
#endif
    WRITE(value);
  }
}
