//! Decimal amounts that add up exactly.

use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
};

use crate::{Json, json::Tree, macros::serde_as_text};

const PLACES: i64 = 9;
const UNIT: u128 = 10_u128.pow(PLACES as u32);
/// The digits before the point. It leaves a sum of many such amounts far from overflowing.
const MOST_DIGITS: i64 = 21;

/// A number that is not negative, in billionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(u128);

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(UNIT);

    pub fn whole(number: u64) -> Self {
        Self(u128::from(number) * UNIT)
    }

    /// Reads a JSON number, and rounds up what is finer than a billionth. An error says what the
    /// value is instead.
    pub fn of(value: &Tree) -> Result<Self, &'static str> {
        match value {
            Tree::Number(_) => Self::of_canonical(&value.canonical()),
            Tree::String(_) => Err("a string"),
            Tree::Null => Err("null"),
            Tree::Bool(_) => Err("a boolean"),
            Tree::Array(_) => Err("a list"),
            Tree::Object(_) => Err("an object"),
        }
    }

    /// `number` is significant digits and a power of ten.
    fn of_canonical(number: &str) -> Result<Self, &'static str> {
        const OUT_OF_RANGE: &str = "out of range";
        if number == "0" {
            return Ok(Self::ZERO);
        }
        if number.starts_with('-') {
            return Err("negative");
        }
        let (digits, power) = number.split_once('e').ok_or(OUT_OF_RANGE)?;
        let power = i64::from(power.parse::<i32>().map_err(|_| OUT_OF_RANGE)?);
        let before_point = digits.len() as i64 + power;
        if before_point > MOST_DIGITS {
            return Err(OUT_OF_RANGE);
        }
        let kept = (before_point + PLACES).max(0) as usize;
        let padded = digits.bytes().chain(std::iter::repeat(b'0')).take(kept);
        let billionths = padded.fold(0, |sum, digit| sum * 10 + u128::from(digit - b'0'));
        Ok(Self(billionths + u128::from(digits.len() > kept)))
    }

    pub fn is_whole(self) -> bool {
        self.0.is_multiple_of(UNIT)
    }

    /// Its whole part, as far as that fits.
    pub fn floor(self) -> u64 {
        u64::try_from(self.0 / UNIT).unwrap_or(u64::MAX)
    }

    /// As a JSON number, with every digit.
    pub fn json(self) -> Json {
        Tree::Number(self.to_string()).json()
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self(self.0.saturating_add(more.0))
    }
}

/// It stops at zero.
impl Sub for Amount {
    type Output = Self;

    fn sub(self, less: Self) -> Self {
        Self(self.0.saturating_sub(less.0))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0 / UNIT)?;
        if self.is_whole() {
            return Ok(());
        }
        let fraction = format!("{:09}", self.0 % UNIT);
        write!(f, ".{}", fraction.trim_end_matches('0'))
    }
}

/// Reads what `Display` wrote.
impl FromStr for Amount {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('.') {
            None => Ok(Self(text.parse::<u128>()?.saturating_mul(UNIT))),
            Some((whole, fraction)) => format!("{whole}{fraction:0<9}").parse().map(Self),
        }
    }
}

serde_as_text!(Amount);
