// Runs the program on one square tile per group. The STAGED inputs run fastest
// along the rows' axis and the outputs along the columns', so those inputs are
// turned in shared memory, and neighbouring threads touch neighbouring memory.

// The padding spreads a column over the memory's banks.
#define DECLARE(x) shared x##_type x##_tile[TILE][TILE + 1];
STAGED(DECLARE)

#define OFFSET(x) (batch_##x(batch) + row_##x(at[1]) + column_##x(at[0]))
#define STAGE(x) x##_tile[slow][fast] = load_##x(OFFSET(x));
#define UNSTAGE(x) x = x##_tile[fast][slow];
#define LOAD(x) x = load_##x(OFFSET(x));
#define STORE(x) store_##x(OFFSET(x), x);

void main() {
  uvec2 size = uvec2(column_count, row_count);
  uvec2 tiles = (size + TILE - 1) / TILE;
  uint tile = group_number();
  uint batch = tile / (tiles.x * tiles.y);
  uvec2 corner = uvec2(tile % tiles.x, tile / tiles.x % tiles.y) * TILE;
  uint fast = gl_LocalInvocationID.x % TILE;
  uint first = gl_LocalInvocationID.x / TILE;

  for (uint slow = first; slow < TILE; slow += GROUP_SIZE / TILE) {
    uvec2 at = min(corner + uvec2(slow, fast), size - 1);
    STAGED(STAGE)
  }
  barrier();
  for (uint slow = first; slow < TILE; slow += GROUP_SIZE / TILE) {
    uvec2 at = corner + uvec2(fast, slow);
    if (any(greaterThanEqual(at, size))) break;
    STAGED(UNSTAGE)
    DIRECT(LOAD)
    run_program();
    OUTPUTS(STORE)
  }
}
