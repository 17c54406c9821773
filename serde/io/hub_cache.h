#ifndef STRIDA_SERDE_IO_HUB_CACHE_H_
#define STRIDA_SERDE_IO_HUB_CACHE_H_

// The layout of Hugging Face's cache. Paths here are absolute and have no
// links, and nothing looks at a disk.
//
//   CACHE/models--org--name/snapshots/REVISION/...  links to the next
//   CACHE/models--org--name/blobs/HASH              a file, or a link on to
//   CACHE/blobs/ab/abHASH                           one that repositories share

#include <string_view>

namespace strida::internal {

// Whether `path` is one of a cache's blobs, of either kind.
bool IsHubBlob(std::string_view path);

// Whether `blob` belongs with a file that is named in `given_folder` and really
// is at `real_path`: it is that repository's, or one that its cache shares.
bool IsHubBlobOf(std::string_view blob, std::string_view given_folder,
                 std::string_view real_path);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_IO_HUB_CACHE_H_
