//! Conversions through serde.

mod read;
mod write;

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, FromGuest, Maker, Raw, Result, ToGuest};

/// Converts a value by its `Serialize` or `Deserialize`.
///
/// Structs and maps are tables with keys, and sequences and tuples are arrays. `None` and `()` are
/// nil. A variant is its name or, if it has data, a table with that under its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Serde<T>(pub T);

impl<T: Serialize> ToGuest for Serde<T> {
    fn to_guest(self, maker: Maker<'_>) -> Result<Raw<'_>> {
        self.0.serialize(maker)
    }
}

impl<T: DeserializeOwned> FromGuest for Serde<T> {
    fn from_guest(raw: Raw<'_>) -> Result<Self> {
        read::deserialize(raw).map(Self)
    }
}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::conversion(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::conversion(message)
    }
}
