// What softmax and normalization share. A team works on one row, which it moves
// WIDTH elements at a time. If ITEMS is not 0 the row fits in its registers,
// and memory is read once.

#include "team.glsl"

uint row_start = team_number * columns;
uint row_length = team_number < rows ? columns : 0;

// FOR_ELEMENTS runs a statement for each element of this thread. There, READ
// and WRITE reach the element's column, and ELEMENT is its value.
#define FOR_LANES [[unroll]] for (uint lane = 0; lane < WIDTH; ++lane)
#if WIDTH == 1
#define READ(x, start) WIDEN(load_##x(start + column))
#define WRITE(value) store_result(row_start + column, NARROW(value))
#else
// Compilers merge the four loads of one quad.
#define READ(x, start) WIDEN(x##_from_bits(load_quad_##x(start + column)[lane]))
#define WRITE(value) write_lane(column, lane, value)
uvec4 written;
void write_lane(uint column, uint lane, Real value) {
  written[lane] = bits_of(NARROW(value));
  if (lane == 3) store_quad_result(row_start + column, written);
}
#endif

#if ITEMS
Real held[ITEMS];
#define FOR_ELEMENTS                                                \
  [[unroll]] for (uint item = 0, column = team_member * WIDTH;      \
                  item < ITEMS;                                     \
                  item += WIDTH, column += team_size * WIDTH)       \
    if (column < row_length) FOR_LANES
#define ELEMENT held[item + lane]
void hold_row() { FOR_ELEMENTS ELEMENT = READ(source, row_start); }
#else
#define FOR_ELEMENTS                                                \
  for (uint column = team_member * WIDTH; column < row_length;      \
       column += team_size * WIDTH) FOR_LANES
#define ELEMENT READ(source, row_start)
void hold_row() {}
#endif

DEFINE_TEAM_FOLD(Real, team_sum, op_add, subgroupShuffleXor)
