#ifndef STRIDA_SERDE_SAFETENSORS_SAFETENSORS_H_
#define STRIDA_SERDE_SAFETENSORS_SAFETENSORS_H_

#include "strida/serde/format.h"

namespace strida {

// "safetensors". What is written equals the reference library's bytes, given
// its metadata in sorted order.
const Format& SafetensorsFormat();

// "safetensors-index": a model.safetensors.index.json with the shards that it
// names, read as one file. Shards may also be in any other of the options'
// formats, as those of a pytorch_model.bin.index.json are. Writing makes
// model-00001-of-00002.safetensors and so on beside it.
const Format& SafetensorsIndexFormat();

}  // namespace strida

#endif  // STRIDA_SERDE_SAFETENSORS_SAFETENSORS_H_
