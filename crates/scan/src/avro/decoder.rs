//! Avro's binary encoding.

use super::{Kind, Type};
use crate::error::{Fault, malformed};

/// A value that is no record, array or map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Datum<'a> {
    Null,
    /// Also a boolean.
    Int(i64),
    Float(f64),
    /// Also a string.
    Bytes(&'a [u8]),
}

/// How a file writes `fixed` values that have no logical type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fixed {
    Bare,
    /// As Java does in manifests, against Avro's specification.
    AfterLength,
}

pub(crate) struct Decoder<'a> {
    rest: &'a [u8],
    fixed: Fixed,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8], fixed: Fixed) -> Self {
        Decoder { rest: bytes, fixed }
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(taken)
    }

    fn take_array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*taken)
    }

    /// A zigzag number of up to ten bytes.
    #[inline(always)]
    pub fn long(&mut self) -> Result<i64, Fault> {
        let unzigzag = |bits: u64| (bits >> 1) as i64 ^ -((bits & 1) as i64);
        // Most are a column's id or a short length.
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(unzigzag(u64::from(*byte)));
        }
        let mut bits = 0_u64;
        for (index, byte) in self.rest.iter().take(10).enumerate() {
            bits |= u64::from(byte & 0x7f) << (7 * index);
            if byte & 0x80 == 0 {
                self.rest = &self.rest[index + 1..];
                return Ok(unzigzag(bits));
            }
        }
        Err(cut_short())
    }

    #[inline(always)]
    pub fn length(&mut self) -> Result<usize, Fault> {
        usize::try_from(self.long()?).map_err(|_| negative_length())
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.length()?;
        self.take(length)
    }

    /// The type of the next value: a union's choice, or `declared` itself.
    #[inline]
    pub fn choice<'t>(&mut self, declared: &'t Type) -> Result<&'t Type, Fault> {
        let Kind::Union(choices) = &declared.kind else { return Ok(declared) };
        choices.get(self.length()?).ok_or_else(|| malformed!("it has a value that is none of its union's types"))
    }

    #[inline]
    pub fn datum(&mut self, declared: &Type) -> Result<Datum<'a>, Fault> {
        let chosen = self.choice(declared)?;
        Ok(match chosen.kind {
            Kind::Null => Datum::Null,
            Kind::Boolean => Datum::Int((self.take_array::<1>()? != [0]).into()),
            Kind::Int | Kind::Long => Datum::Int(self.long()?),
            Kind::Millis => Datum::Int(self.long()?.saturating_mul(1000)),
            Kind::Float => Datum::Float(f32::from_le_bytes(self.take_array()?).into()),
            Kind::Double => Datum::Float(f64::from_le_bytes(self.take_array()?)),
            Kind::Bytes | Kind::String => Datum::Bytes(self.bytes()?),
            Kind::Fixed(size) => {
                if self.fixed == Fixed::AfterLength && chosen.logical.is_none() && self.length()? != size {
                    return Err(malformed!("it has a fixed value of the wrong length"));
                }
                Datum::Bytes(self.take(size)?)
            }
            _ => return Err(wrong_type("a single value")),
        })
    }

    /// Most of a manifest is column metrics of plain types, so this and the next few look for those first.
    #[inline(always)]
    pub fn number(&mut self, declared: &Type) -> Result<Option<i64>, Fault> {
        if matches!(declared.kind, Kind::Int | Kind::Long) {
            return self.long().map(Some);
        }
        match self.datum(declared)? {
            Datum::Null => Ok(None),
            Datum::Int(number) => Ok(Some(number)),
            _ => Err(wrong_type("a whole number")),
        }
    }

    #[inline(always)]
    pub fn int(&mut self, declared: &Type) -> Result<Option<i32>, Fault> {
        self.number(declared)?.map(|number| i32::try_from(number).map_err(|_| wrong_type("an int"))).transpose()
    }

    #[inline(always)]
    pub fn binary(&mut self, declared: &Type) -> Result<Option<&'a [u8]>, Fault> {
        if matches!(declared.kind, Kind::Bytes | Kind::String) {
            return self.bytes().map(Some);
        }
        match self.datum(declared)? {
            Datum::Null => Ok(None),
            Datum::Bytes(bytes) => Ok(Some(bytes)),
            _ => Err(wrong_type("bytes")),
        }
    }

    pub fn text(&mut self, declared: &Type) -> Result<Option<&'a str>, Fault> {
        self.binary(declared)?.map(|bytes| str::from_utf8(bytes).map_err(|_| wrong_type("UTF-8 text"))).transpose()
    }

    /// Whether a record follows, which is then the one of [`Type::non_null`].
    #[inline(always)]
    pub fn enter_record(&mut self, declared: &Type) -> Result<bool, Fault> {
        if matches!(declared.kind, Kind::Record(_)) {
            return Ok(true);
        }
        let chosen = self.choice(declared)?;
        match chosen.kind {
            Kind::Null => Ok(false),
            Kind::Record(_) if std::ptr::eq(chosen, declared.non_null()) => Ok(true),
            _ => Err(wrong_type("a record")),
        }
    }

    /// Calls `item` for each item of an array. False if there is a null in its place.
    #[inline]
    pub fn array<'t>(
        &mut self,
        declared: &'t Type,
        mut item: impl FnMut(&mut Self, &'t Type) -> Result<(), Fault>,
    ) -> Result<bool, Fault> {
        match &self.choice(declared)?.kind {
            Kind::Null => Ok(false),
            Kind::Array(items) => self.blocks(|decoder| item(decoder, items)).map(|()| true),
            _ => Err(wrong_type("an array")),
        }
    }

    /// Calls `item` for each item in the blocks of an array or a map.
    #[inline]
    pub fn blocks(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            if count < 0 {
                // The block's size in bytes.
                self.long()?;
            }
            for _ in 0..count.unsigned_abs() {
                let before = self.rest.len();
                item(self)?;
                // Otherwise a few bytes could stand for any amount of work.
                if self.rest.len() == before {
                    return Err(malformed!("it has an array of empty values"));
                }
            }
        }
    }

    pub fn skip(&mut self, declared: &Type) -> Result<(), Fault> {
        let chosen = self.choice(declared)?;
        match &chosen.kind {
            Kind::Record(fields) => fields.iter().try_for_each(|field| self.skip(&field.field_type)),
            Kind::Array(items) => self.blocks(|decoder| decoder.skip(items)),
            Kind::Map(values) => self.blocks(|decoder| decoder.bytes().and_then(|_| decoder.skip(values))),
            _ => self.datum(chosen).map(drop),
        }
    }
}

#[cold]
fn cut_short() -> Fault {
    malformed!("it is cut short")
}

#[cold]
fn negative_length() -> Fault {
    malformed!("it has a negative length")
}

#[cold]
fn wrong_type(expected: &str) -> Fault {
    malformed!("it has something else where there should be {expected}")
}
