//! strida beside the real tch-serde, burn and serde crates.

mod benchmark;
mod check;
mod encodings;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The same endless sequence of 53-bit numbers as in strida's benchmark.
fn random_bits() -> impl Iterator<Item = u64> {
    let mut state = 1u64;
    std::iter::repeat_with(move || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        state >> 11
    })
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [command, strida, folder] if command == "check" => check::run(strida, folder.as_ref()),
        [command, seconds] if command == "benchmark" => benchmark::run(seconds.parse()?),
        _ => Err("usage: check STRIDA SCRATCH_FOLDER | benchmark SECONDS_EACH".into()),
    }
}

/// tch calls this at start-up to keep libtorch linked. Nothing here needs libtorch.
#[unsafe(no_mangle)]
extern "C" fn dummy_cuda_dependency() {}
