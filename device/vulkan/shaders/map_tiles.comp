// Runs the program on one square tile per group. The STAGED inputs run fastest
// along the rows' axis and the outputs along the columns', so those inputs are
// turned in shared memory, and neighbouring threads touch neighbouring memory.

// The padding spreads a column over the memory's banks.
#define DECLARE(x) shared x##_type x##_tile[TILE][TILE + 1];
STAGED(DECLARE)

const uint STEP = GROUP_SIZE / TILE, PARTS = TILE / STEP;

#define HOLD(x) x##_type x##_held[PARTS];
#define OFFSET(x) (batch_##x(batch) + row_##x(at[1]) + column_##x(at[0]))
#define LOAD(x) x##_held[part] = load_##x(OFFSET(x));
#define STAGE(x) x##_tile[slow][fast] = x##_held[part];
#define UNSTAGE(x) x = x##_tile[fast][slow];
#define UNHOLD(x) x = x##_held[part];
#define STORE(x) store_##x(OFFSET(x), x);
#define FOR_PARTS                                                \
  [[unroll]] for (uint part = 0, slow = gl_LocalInvocationID.x / TILE; \
                  part < PARTS; ++part, slow += STEP)

void main() {
  uvec2 size = uvec2(column_count, row_count);
  uvec2 tiles = (size + TILE - 1) / TILE;
  uint tile = group_number();
  uint batch = tile / (tiles.x * tiles.y);
  uvec2 corner = uvec2(tile % tiles.x, tile / tiles.x % tiles.y) * TILE;
  uint fast = gl_LocalInvocationID.x % TILE;

  // Every load starts before any is waited for.
  INPUTS(HOLD)
  FOR_PARTS {
    uvec2 at = min(corner + uvec2(slow, fast), size - 1);
    STAGED(LOAD)
    at = min(corner + uvec2(fast, slow), size - 1);
    DIRECT(LOAD)
  }
  FOR_PARTS { STAGED(STAGE) }
  barrier();
  FOR_PARTS {
    uvec2 at = corner + uvec2(fast, slow);
    STAGED(UNSTAGE)
    DIRECT(UNHOLD)
    run_program();
    if (all(lessThan(at, size))) { OUTPUTS(STORE) }
  }
}
