// Householder's QR of a panel, with LAPACK's signs. R is left in the upper
// triangle of `a`, and reflector k is I - tau[k] v[:, k] v[:, k]^H.

#include "panel.glsl"
DEFINE_GET(v)
DEFINE_SET(v)
DEFINE_SET(tau)

shared Number terms[GROUP_SIZE];

// Gives each member the sum of the team's `term`s, or the largest real part.
Number fold(Number term, bool takes_largest) {
  for (uint reach = team_size / 2; reach > 0; reach /= 2) {
    terms[thread] = term;
    barrier();
    Number other = terms[thread ^ reach];
    barrier();
    term = takes_largest ? number(op_maximum(real_of(term), real_of(other)))
                         : term + other;
  }
  return term;
}

// Makes reflector k, from a column that is scaled so that no square overflows.
Number make_reflector(uint k) {
  Real scale = 0;
  FOR_OWN_ROWS(i, k) scale = op_maximum(scale, largest_part(get_a(i, k)));
  scale = real_of(fold(number(scale), true));
  if (scale == 0) scale = 1;
  Real tail = 0;
  FOR_OWN_ROWS(i, k + 1) tail += squared_magnitude(over(get_a(i, k), scale));
  tail = real_of(fold(number(tail), false));
  Number head = fold(owns(k) ? over(get_a(k, k), scale) : number(0), false);

  bool reflects = !(tail == 0 && imag_of(head) == 0);
  Real beta = -copy_sign(sqrt(squared_magnitude(head) + tail), real_of(head));
  Number gap = head - number(beta);
  Number tau = reflects ? over(-gap, beta) : number(0);
  FOR_OWN_ROWS(i, k + 1) {
    set_v(i, k, reflects ? over(over(get_a(i, k), scale), gap) : number(0));
  }
  if (owns(k)) {
    if (reflects) set_a(k, k, number(beta * scale));
    set_v(k, k, number(1));
    set_tau(k, 0, tau);
  }
  return tau;
}

void main() {
  for (uint k = 0; k < columns; ++k) {
    Number tau = make_reflector(k);
    for (uint j = k + 1; j < columns; ++j) {
      Number sum = number(0);
      FOR_OWN_ROWS(i, k) sum += times(conjugate(get_v(i, k)), get_a(i, j));
      sum = times(conjugate(tau), fold(sum, false));
      FOR_OWN_ROWS(i, k) set_a(i, j, get_a(i, j) - times(get_v(i, k), sum));
    }
  }
}
