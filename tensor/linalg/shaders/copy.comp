// Fills `to` with the elements of `from` whose column minus row is from
// `lowest` to `highest`, and else with `diagonal` times the identity.

uint matrix = thread_number();

#include "number.glsl"
DEFINE_SET(to)
#if HAS_SOURCE
DEFINE_GET(from)
#endif

void main() {
  uint j = take(matrix, columns), i = take(matrix, rows);
  if (matrix >= batch_count) return;
  Number z = number(i == j ? diagonal : 0);
#if HAS_SOURCE
  if (int(j - i) >= int(lowest) && int(j - i) <= int(highest)) z = get_from(i, j);
#endif
  set_to(i, j, z);
}
