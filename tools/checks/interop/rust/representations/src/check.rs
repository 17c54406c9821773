//! Has `strida convert` turn what Rust wrote into another form, which must equal Rust's own
//! bytes for that form. The other form holds raw elements, so a fault cannot cancel itself.

use std::{fs, path::Path, process::Command};

use burn_0_13::{DataSerialize, bf16, f16};
use burn_std::{BoolStore, DType, Element, TensorData};
use serde::{Serialize, de::DeserializeOwned};
use tch::{Device, Kind};
use tch_serde::TensorRepr;

use crate::{
    Result,
    encodings::{ENCODINGS, Encoding},
    random_bits,
};

const SHAPE: [usize; 2] = [70, 1000];
const COUNT: usize = SHAPE[0] * SHAPE[1];

/// A format's name, and Rust's bytes in it.
type Form<'a> = (&'a str, &'a [u8]);

struct Checker<'a> {
    strida: &'a str,
    folder: &'a Path,
    conversions: usize,
}

impl Checker<'_> {
    fn convert(&mut self, from: Form, to: Form, flags: &[&str]) -> Result<Vec<u8>> {
        let (input, output) = (self.folder.join("in"), self.folder.join("out"));
        fs::write(&input, from.1)?;
        let run = Command::new(self.strida)
            .arg("convert")
            .args([&input, &output])
            .args(["--from", from.0, "--to", to.0, "--burn-version", "0.22"])
            .args(flags)
            .output()?;
        let context = format!("{} to {} {flags:?}", from.0, to.0);
        if !run.status.success() {
            return Err(format!("{context}: {}", String::from_utf8_lossy(&run.stderr)).into());
        }
        let written = fs::read(&output)?;
        if written != to.1 {
            let same = written.iter().zip(to.1).take_while(|(a, b)| a == b).count();
            return Err(format!("{context}: differs from Rust's at byte {same}").into());
        }
        self.conversions += 1;
        Ok(written)
    }

    /// Converts `value` in every encoding to `raw`, and back for Rust to read.
    fn both_ways<T>(&mut self, name: &str, value: &T, raw: Form, flags: &[&str]) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        for (label, encoding) in ENCODINGS {
            let (format, bytes) = (format!("{name}:{label}"), encoding.encode(value)?);
            self.convert((&format, &bytes), raw, flags)?;
            encoding.decode::<T>(&self.convert(raw, (&format, &bytes), flags)?)?;
        }
        Ok(())
    }

    /// DataSerialize from burn 0.13 and TensorData from 0.22.
    fn burn<T>(&mut self, element: &str, make: impl Fn(u64) -> T) -> Result<()>
    where
        T: Element + Serialize + DeserializeOwned,
    {
        // Numbers of every length, and floats of every exponent.
        let bits = random_bits().zip(random_bits().skip(1));
        let bits = bits.map(|(a, b)| {
            ((a << 11 | b >> 42) as i64 >> (b >> 20 & 127).saturating_sub(64)) as u64
        });
        let values: Vec<T> = bits.take(COUNT).map(make).collect();
        let data = TensorData::new(values.clone(), SHAPE);
        let raw = (
            "tensor-data:bincode2",
            &Encoding::Bincode2.encode(&data)?[..],
        );
        let old = DataSerialize::new(values, SHAPE.to_vec());
        self.both_ways("data-serialize", &old, raw, &["--element", element])?;
        self.both_ways("tensor-data", &data, raw, &[])
    }

    fn tch(&mut self) -> Result<()> {
        use Kind::*;
        // With burn's dtype where it has one, which shows that the kind is understood.
        let kinds = [
            (Uint8, 1, Some(DType::U8)),
            (Int8, 1, Some(DType::I8)),
            (Int16, 2, Some(DType::I16)),
            (Int, 4, Some(DType::I32)),
            (Int64, 8, Some(DType::I64)),
            (Half, 2, Some(DType::F16)),
            (Float, 4, Some(DType::F32)),
            (Double, 8, Some(DType::F64)),
            (ComplexHalf, 4, None),
            (ComplexFloat, 8, None),
            (ComplexDouble, 16, None),
            (Bool, 1, Some(DType::Bool(BoolStore::Native))),
            (QInt8, 1, None),
            (QUInt8, 1, None),
            (QInt32, 4, None),
            (BFloat16, 2, Some(DType::BF16)),
        ];
        for (index, (kind, size, dtype)) in kinds.into_iter().enumerate() {
            let mask = if kind == Bool { 1 } else { 255 };
            let data = random_bits()
                .take(600 * size)
                .map(|bits| (bits >> 30) as u8 & mask);
            let repr = TensorRepr {
                requires_grad: index % 2 == 0,
                device: if index % 3 == 0 {
                    Device::Cuda(index)
                } else {
                    Device::Cpu
                },
                shape: vec![2, 300],
                kind,
                data: data.collect(),
            };
            let raw = (
                "tensor-repr:bincode1",
                &Encoding::Bincode1.encode(&repr)?[..],
            );
            self.both_ways("tensor-repr", &repr, raw, &[])?;
            if let Some(dtype) = dtype {
                let data = TensorData::from_bytes_vec(repr.data, [2, 300], dtype);
                self.convert(
                    raw,
                    ("tensor-data:cbor", &Encoding::Cbor.encode(&data)?),
                    &[],
                )?;
            }
        }
        Ok(())
    }

    /// burn 0.22's writer and reader.
    fn burnpack(&mut self) -> Result<()> {
        let tensors = [
            (
                "z.weight",
                Some(u64::MAX),
                TensorData::new(vec![0.5f32; 100], [4, 25]),
            ),
            ("a.mask", None, TensorData::new(vec![true, false], [2])),
            ("a.ids", Some(1), TensorData::new(vec![-7i64; 3], [3, 1])),
        ];
        let packed = tensors.clone().map(|(name, id, data)| {
            let (bytes, shape, dtype) = data.into_parts();
            burn_pack::Tensor::new(name.into(), dtype, shape, id, bytes)
        });
        let writer = burn_pack::Writer::new(packed.into()).with_metadata("note", "café");
        let pack = ("burnpack", &writer.into_bytes()?[..]);
        let written = self.convert(pack, pack, &[])?;
        burn_pack::Reader::from_bytes(burn_pack::Bytes::from_bytes_vec(written))?.into_tensors()?;
        for (name, _, data) in tensors {
            let json = Encoding::Json.encode(&data)?;
            self.convert(pack, ("tensor-data:json", &json), &["--only", name])?;
        }
        Ok(())
    }
}

pub fn run(strida: &str, folder: &Path) -> Result<()> {
    let mut checker = Checker {
        strida,
        folder,
        conversions: 0,
    };
    // JSON has no NaN or infinity. Half of the floats are narrow enough for CBOR to shorten.
    let single = |bits: u64| match bits % 2 {
        0 => f32::from_bits((bits >> 1) as u32),
        _ => f16::from_bits((bits >> 1) as u16).to_f32(),
    };
    let double = |bits: u64| match bits % 2 {
        0 => f64::from_bits(bits),
        _ => f64::from(single(bits >> 1)),
    };
    checker.burn("f32", |bits| {
        Some(single(bits)).filter(|x| x.is_finite()).unwrap_or(-0.0)
    })?;
    checker.burn("f64", |bits| {
        Some(double(bits)).filter(|x| x.is_finite()).unwrap_or(-0.0)
    })?;
    checker.burn("f16", |bits| f16::from_bits(bits as u16))?;
    checker.burn("bf16", |bits| bf16::from_bits(bits as u16))?;
    checker.burn("i64", |bits| bits as i64)?;
    checker.burn("i32", |bits| bits as i32)?;
    checker.burn("i16", |bits| bits as i16)?;
    checker.burn("i8", |bits| bits as i8)?;
    checker.burn("u64", |bits| bits)?;
    checker.burn("u32", |bits| bits as u32)?;
    checker.burn("u16", |bits| bits as u16)?;
    checker.burn("u8", |bits| bits as u8)?;
    checker.burn("bool", |bits| bits % 2 == 1)?;
    checker.tch()?;
    checker.burnpack()?;
    println!(
        "{} conversions equal the bytes of tch-serde and burn",
        checker.conversions
    );
    Ok(())
}
