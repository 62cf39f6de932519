//! A value as an index holds it: one spelling for all that mean the same, in a text that sorts as
//! numbers and times do.

use std::ops::Range;

use jiff::{Timestamp, civil::DateTime, tz::Offset};

use crate::json::{self, Tree};

/// Numbers that agree in this many digits are told apart, but not ordered.
const ORDERED_DIGITS: usize = 64;
/// Fewer digits after a `+` are not taken for a telephone number.
const SHORTEST_PHONE: usize = 7;

/// It begins with `n` for a number, `t` for a time, or `h` for the hash of any other text. So it is
/// short and printable, whatever the value was.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexValue(String);

impl IndexValue {
    /// `None` for null, an array, an object, and text that is blank.
    pub fn of(value: &Tree) -> Option<Self> {
        match value {
            Tree::Number(digits) => Self::number(digits).or_else(|| Self::of_text(digits)),
            other => Self::of_text(other.scalar()?),
        }
    }

    /// Text that spells a decimal number or a time is that number or time.
    pub fn of_text(text: &str) -> Option<Self> {
        let text = normal_text(text);
        if text.is_empty() {
            return None;
        }
        let number = is_decimal(&text).then(|| Self::number(&text)).flatten();
        let ordered = number.or_else(|| Self::time(&text));
        Some(ordered.unwrap_or_else(|| Self::hash(&text)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same value, in a form that does not show a number or a time.
    pub fn concealed(&self) -> Self {
        Self::hash(&self.0)
    }

    /// The lowest text that sorts after it.
    pub(super) fn successor(&self) -> String {
        format!("{} ", self.0)
    }

    /// All the values that it can be compared with, if it is a number or a time.
    pub(super) fn peers(&self) -> Option<Range<String>> {
        match &self.0[..1] {
            "n" => Some("n".into().."o".into()),
            "t" => Some("t".into().."u".into()),
            _ => None,
        }
    }

    fn hash(text: &str) -> Self {
        Self(format!("h{}", &json::digest(&["index", text])[..32]))
    }

    /// The sign, the power of ten and the significant digits, so that nothing is rounded.
    fn number(number: &str) -> Option<Self> {
        let unsigned = number.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        let digits = all.trim_start_matches('0');
        let point = digits.len() as i64 - fraction.len() as i64;
        let digits = digits.trim_end_matches('0');
        if digits.is_empty() {
            return Some(Self("n1".into()));
        }
        let power = i32::try_from(point.checked_add(exponent.parse().ok()?)?).ok()?;
        let power = power.abs_diff(i32::MIN);
        let (digits, rest) = digits.split_at(digits.len().min(ORDERED_DIGITS));
        let rest = match rest {
            "" => String::new(),
            rest => format!(".{}", Self::hash(rest).0),
        };
        if unsigned == number {
            return Some(Self(format!("n2{power:08x}{digits}{rest}")));
        }
        // A larger magnitude sorts lower, and so does a longer one that begins the same.
        let complement = |digit| char::from(b'9' - digit + b'0');
        let digits = String::from_iter(digits.bytes().map(complement));
        Some(Self(format!("n0{:08x}{digits}{rest}~", !power)))
    }

    /// A date, or a time without an offset, is in UTC.
    fn time(text: &str) -> Option<Self> {
        // The parser also takes forms without dashes, which are more likely to be ids.
        if !matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) {
            return None;
        }
        let in_utc = || {
            Offset::UTC
                .to_timestamp(text.parse::<DateTime>().ok()?)
                .ok()
        };
        let at = text.parse::<Timestamp>().ok().or_else(in_utc)?;
        let nanoseconds = at.as_nanosecond().abs_diff(Timestamp::MIN.as_nanosecond());
        Some(Self(format!("t{nanoseconds:018x}")))
    }
}

/// Text without the differences that people make in writing it: the space around it, the case of a
/// mail address and the name before it, and the punctuation of a telephone number. Other text keeps
/// its case, since ids may differ in nothing else.
pub fn normal_text(text: &str) -> String {
    let text = text.trim();
    mail_address(text)
        .or_else(|| phone_number(text))
        .unwrap_or_else(|| text.to_owned())
}

fn mail_address(text: &str) -> Option<String> {
    let bracketed = text.strip_suffix('>').and_then(|rest| rest.split_once('<'));
    let address = bracketed.map_or(text, |(_, address)| address.trim());
    let (local, domain) = address.split_once('@')?;
    let is_foreign = |c: char| c.is_whitespace() || c == '<';
    if local.is_empty() || domain.is_empty() || address.contains(is_foreign) {
        return None;
    }
    let address = address.to_lowercase();
    Some(address.trim_start_matches("mailto:").to_owned())
}

fn phone_number(text: &str) -> Option<String> {
    let digits = text
        .strip_prefix('+')?
        .replace([' ', '-', '.', '(', ')'], "");
    (digits.len() >= SHORTEST_PHONE && is_digits(&digits)).then(|| format!("+{digits}"))
}

/// Not `007` or `12e3`, which are more likely to be ids than numbers.
fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
