//! The seven encodings, by strida's names for them.

use serde::{Serialize, de::DeserializeOwned};

use crate::Result;

#[derive(Clone, Copy)]
pub enum Encoding {
    Json,
    PrettyJson,
    Bincode1,
    Bincode2,
    Msgpack,
    MsgpackNamed,
    Cbor,
}

pub const ENCODINGS: [(&str, Encoding); 7] = [
    ("json", Encoding::Json),
    ("pretty-json", Encoding::PrettyJson),
    ("bincode1", Encoding::Bincode1),
    ("bincode2", Encoding::Bincode2),
    ("msgpack", Encoding::Msgpack),
    ("msgpack-named", Encoding::MsgpackNamed),
    ("cbor", Encoding::Cbor),
];

impl Encoding {
    pub fn encode<T: Serialize>(self, value: &T) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Json => serde_json::to_vec(value)?,
            Self::PrettyJson => serde_json::to_vec_pretty(value)?,
            Self::Bincode1 => bincode1::serialize(value)?,
            Self::Bincode2 => bincode2::serde::encode_to_vec(value, bincode2::config::standard())?,
            Self::Msgpack => rmp_serde::to_vec(value)?,
            Self::MsgpackNamed => rmp_serde::to_vec_named(value)?,
            Self::Cbor => {
                let mut bytes = Vec::new();
                ciborium::into_writer(value, &mut bytes)?;
                bytes
            }
        })
    }

    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        Ok(match self {
            Self::Json | Self::PrettyJson => serde_json::from_slice(bytes)?,
            Self::Bincode1 => bincode1::deserialize(bytes)?,
            Self::Bincode2 => {
                bincode2::serde::borrow_decode_from_slice(bytes, bincode2::config::standard())?.0
            }
            Self::Msgpack | Self::MsgpackNamed => rmp_serde::from_slice(bytes)?,
            Self::Cbor => ciborium::from_reader(bytes)?,
        })
    }
}
