//! Amounts of money, written exactly.

use crate::{
    Amount,
    json::{Json, Tree},
};

/// The currencies of ISO 4217 that do not have two decimal places.
const NO_PLACES: &str = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF";
const THREE_PLACES: &str = "BHD IQD JOD KWD LYD OMR TND";
const FOUR_PLACES: &str = "CLF UYW";

#[derive(Clone, Copy, Debug)]
pub(super) enum Units {
    /// Such as cents.
    Minor,
    /// Such as euros.
    Major,
}

#[derive(Clone, Debug)]
pub(super) struct Currency(String);

impl Currency {
    pub fn of(code: &str) -> Option<Self> {
        let is_code = code.len() == 3 && code.bytes().all(|it| it.is_ascii_alphabetic());
        is_code.then(|| Self(code.to_ascii_uppercase()))
    }

    fn places(&self) -> usize {
        let others = [(NO_PLACES, 0), (THREE_PLACES, 3), (FOUR_PLACES, 4)];
        let other = others.iter().find(|(codes, _)| codes.contains(&self.0));
        other.map_or(2, |(_, places)| *places)
    }

    fn prefix(&self) -> String {
        match self.0.as_str() {
            "EUR" => "€".into(),
            "GBP" => "£".into(),
            "INR" => "₹".into(),
            "JPY" => "¥".into(),
            "USD" => "$".into(),
            code => format!("{code} "),
        }
    }

    /// `None` unless `value` is a number or a string that holds one. Nothing is rounded to the
    /// currency's places.
    pub fn write(&self, value: &Tree, units: Units) -> Option<String> {
        let (sign, digits) = match value.scalar()? {
            text if let Some(digits) = text.strip_prefix('-') => ("-", digits),
            text => ("", text),
        };
        let amount = Amount::of(&Json::parse(digits, 1).ok()?.tree()).ok()?;
        let amount = amount.to_string();
        let (whole, fraction) = amount.split_once('.').unwrap_or((&amount, ""));
        let places = self.places();
        let (whole, fraction) = match units {
            Units::Minor if !fraction.is_empty() => return None,
            Units::Minor => {
                let padded = format!("{whole:0>width$}", width = places + 1);
                let (whole, fraction) = padded.split_at(padded.len() - places);
                (grouped(whole), fraction.to_owned())
            }
            Units::Major => (grouped(whole), format!("{fraction:0<places$}")),
        };
        let point = if fraction.is_empty() { "" } else { "." };
        Some(format!("{sign}{}{whole}{point}{fraction}", self.prefix()))
    }
}

fn grouped(digits: &str) -> String {
    let groups = digits.as_bytes().rchunks(3).rev();
    Vec::from_iter(groups.map(String::from_utf8_lossy)).join(",")
}
