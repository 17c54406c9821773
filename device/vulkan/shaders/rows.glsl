// What softmax and normalization share. A team works on one row. If ITEMS is
// not 0 the row fits in its registers, and memory is read once.

#include "team.glsl"

uint row_start = team_number * columns;
uint row_length = team_number < rows ? columns : 0;

Real read(uint column) { return WIDEN(load_source(row_start + column)); }
void write(uint column, Real value) {
  store_result(row_start + column, NARROW(value));
}

// FOR_ELEMENTS runs a statement for each `column` of this thread, whose value
// is ELEMENT.
#if ITEMS
Real held[ITEMS];
#define FOR_ELEMENTS                                                      \
  [[unroll]] for (uint item = 0, column = team_member; item < ITEMS;      \
                  ++item, column += team_size) if (column < row_length)
#define ELEMENT held[item]
void hold_row() { FOR_ELEMENTS ELEMENT = read(column); }
#else
#define FOR_ELEMENTS \
  for (uint column = team_member; column < row_length; column += team_size)
#define ELEMENT read(column)
void hold_row() {}
#endif

DEFINE_TEAM_FOLD(Real, team_sum, op_add, subgroupShuffleXor)
