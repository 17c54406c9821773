//! The counterpart of serde/repr/repr_benchmark.cc. Prints "NAME BYTES NANOSECONDS".

use std::hint::black_box;

use burn_0_13::{DataSerialize, f16};
use burn_std::TensorData;
use cpu_time::ThreadTime;
use serde::{Serialize, de::DeserializeOwned};
use tch::{Device, Kind};
use tch_serde::TensorRepr;

use crate::{Result, encodings::ENCODINGS, random_bits};

/// The mean CPU time in the first batch that takes `seconds`, as Google Benchmark reports.
fn nanoseconds<T>(seconds: f64, call: impl Fn() -> T) -> f64 {
    let mut count = 1;
    loop {
        let start = ThreadTime::now();
        for _ in 0..count {
            black_box(call());
        }
        let elapsed = start.elapsed().as_secs_f64();
        if elapsed >= seconds {
            return elapsed * 1e9 / f64::from(count);
        }
        count = (f64::from(count) * (1.4 * seconds / elapsed).min(10.0)).ceil() as u32;
    }
}

fn time<T: Serialize + DeserializeOwned>(name: String, value: T, seconds: f64) -> Result<()> {
    for (label, encoding) in ENCODINGS {
        let bytes = encoding.encode(&value)?;
        encoding.decode::<T>(&bytes)?;
        let encode = nanoseconds(seconds, || encoding.encode(black_box(&value)));
        let decode = nanoseconds(seconds, || encoding.decode::<T>(black_box(&bytes)));
        println!("{name}/{label}/encode {} {encode}", bytes.len());
        println!("{name}/{label}/decode {} {decode}", bytes.len());
    }
    Ok(())
}

fn sample<T>(side: usize, make: impl Fn(u64) -> T) -> DataSerialize<T> {
    DataSerialize::new(
        random_bits().take(side * side).map(make).collect(),
        vec![side; 2],
    )
}

fn weight(bits: u64) -> f64 {
    (bits as f64 / (1u64 << 53) as f64 - 0.5) / 5.0
}

pub fn run(seconds: f64) -> Result<()> {
    for side in [256, 4] {
        let name = |representation| format!("{side}x{side}/{representation}");
        let weights = sample(side, |bits| weight(bits) as f32);
        let data = TensorData::new(weights.value.clone(), [side, side]);
        let repr = TensorRepr {
            requires_grad: false,
            device: Device::Cpu,
            shape: vec![side as i64; 2],
            kind: Kind::Float,
            data: data.as_bytes().to_vec(),
        };
        let halves = sample(side, |bits| f16::from_f32(weight(bits) as f32));
        let tokens = sample(side, |bits| (bits >> 21) as i64 % 50257);
        let pixels = sample(side, |bits| (bits >> 21) as u8);
        let mask = sample(side, |bits| (bits >> 21) % 2 == 1);
        time(name("TensorRepr"), repr, seconds)?;
        time(name("TensorData"), data, seconds)?;
        time(name("DataSerialize<f32>"), weights, seconds)?;
        time(name("DataSerialize<f64>"), sample(side, weight), seconds)?;
        time(name("DataSerialize<f16>"), halves, seconds)?;
        time(name("DataSerialize<i64>"), tokens, seconds)?;
        time(name("DataSerialize<u8>"), pixels, seconds)?;
        time(name("DataSerialize<bool>"), mask, seconds)?;
    }
    Ok(())
}
