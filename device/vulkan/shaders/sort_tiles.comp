// Sorts runs of `run_length` elements, a power of two, with a bitonic network
// in shared memory. A tile holds one run of a long row, or several short rows.

#include "sort.glsl"

shared Key tile_keys[TILE];
shared uint tile_indices[TILE];

Key key_of(Key bits) {
#if IS_FLOAT
  Key magnitude = bits & ~SIGN_BIT;
  Key key = op_less(INFINITY_BITS, magnitude)           ? ~Key(0)
            : magnitude == Key(0) || magnitude == bits ? bits | SIGN_BIT
                                                       : ~bits;
#else
  Key key = bits ^ SIGN_BIT;
#endif
  return descending != 0 ? ~key : key;
}

// The row and the place in it that a slot of this group's tile stands for.
uvec2 locate(uint slot) {
  uint run = group_number() * (TILE / run_length) + slot / run_length;
  uint runs = (along_count + run_length - 1) / run_length;
  return uvec2(run / runs, run % runs * run_length + slot % run_length);
}

bool exists(uvec2 at) { return at.x < row_count && at.y < along_count; }

void main() {
  uint thread = gl_LocalInvocationID.x;
  for (uint slot = thread; slot < TILE; slot += GROUP_SIZE) {
    uvec2 at = locate(slot);
    tile_keys[slot] =
        exists(at) ? key_of(load_source(row_source(at.x) + along_source(at.y)))
                   : ~Key(0);
    tile_indices[slot] = at.y;
  }
  barrier();

  for (uint size = 2; size <= run_length; size *= 2) {
    for (uint gap = size / 2; gap > 0; gap /= 2) {
      for (uint pair = thread; pair < TILE / 2; pair += GROUP_SIZE) {
        uint low = 2 * pair - (pair & gap - 1);
        // Mirroring a merge's first step lets every run ascend.
        uint high = low ^ (gap == size / 2 ? size - 1 : gap);
        Key low_key = tile_keys[low], high_key = tile_keys[high];
        uint low_index = tile_indices[low], high_index = tile_indices[high];
        if (precedes(high_key, high_index, low_key, low_index)) {
          tile_keys[low] = high_key;
          tile_keys[high] = low_key;
          tile_indices[low] = high_index;
          tile_indices[high] = low_index;
        }
      }
      barrier();
    }
  }

  for (uint slot = thread; slot < TILE; slot += GROUP_SIZE) {
    uvec2 at = locate(slot);
    if (exists(at)) emit(at.x, at.y, tile_keys[slot], tile_indices[slot]);
  }
}
