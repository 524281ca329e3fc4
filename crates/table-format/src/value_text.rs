//! The text of decimals, dates and times, as defaults, filters and partition values have it.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

pub const SECOND_NANOS: i128 = 1_000_000_000;
pub const DAY_NANOS: i128 = 86_400 * SECOND_NANOS;
/// No decimal has more.
const MAX_DIGITS: usize = 38;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temporal {
    Date,
    Time,
    Timestamp,
    Timestamptz,
}

impl Temporal {
    /// Nanoseconds since 1970, or for a time since midnight. A timestamp with no offset is in UTC.
    pub fn parse(self, text: &str) -> Option<i128> {
        let instant = match self {
            Temporal::Time => NaiveDateTime::default().date().and_time(text.parse::<NaiveTime>().ok()?),
            Temporal::Date | Temporal::Timestamp => local(text)?,
            Temporal::Timestamptz => local(text).or_else(|| with_offset(text))?,
        };
        // chrono takes a leap second, which no Iceberg type can hold.
        let fraction = i128::from(instant.nanosecond());
        (fraction < SECOND_NANOS).then(|| i128::from(instant.and_utc().timestamp()) * SECOND_NANOS + fraction)
    }

    /// The specification's spelling.
    pub fn spell(self, nanos: i128) -> Option<String> {
        let seconds = i64::try_from(nanos.div_euclid(SECOND_NANOS)).ok()?;
        let instant = DateTime::from_timestamp(seconds, u32::try_from(nanos.rem_euclid(SECOND_NANOS)).ok()?)?;
        let pattern = match self {
            Temporal::Date => "%Y-%m-%d",
            Temporal::Time => "%H:%M:%S%.f",
            Temporal::Timestamp => "%Y-%m-%dT%H:%M:%S%.f",
            Temporal::Timestamptz => "%Y-%m-%dT%H:%M:%S%.f+00:00",
        };
        Some(instant.format(pattern).to_string())
    }
}

fn local(text: &str) -> Option<NaiveDateTime> {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "00:00"));
    // chrono would read `26-12-31` as a day of the year 26.
    if date.len() < "2026-12-31".len() {
        return None;
    }
    Some(date.parse::<NaiveDate>().ok()?.and_time(time.parse().ok()?))
}

/// The time in UTC, if the text has an offset.
pub(crate) fn with_offset(text: &str) -> Option<NaiveDateTime> {
    let text = text.replacen(' ', "T", 1).to_ascii_uppercase();
    let read = |pattern: &str| DateTime::parse_from_str(&text, pattern).ok();
    Some(read("%Y-%m-%dT%H:%M:%S%.f%#z").or_else(|| read("%Y-%m-%dT%H:%M%#z"))?.naive_utc())
}

/// A number times ten to the power of `scale`. `None` if that is not whole.
pub fn unscaled(text: &str, scale: u32) -> Option<i128> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) || !number.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "-" | "+") {
        return exponent.parse::<i32>().ok().map(|_| 0);
    }
    let zeros = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let power = zeros + i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale);
    significant.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(u32::try_from(power).ok()?)?)
}

pub fn spell_decimal(unscaled: i128, scale: u32) -> Option<String> {
    let width = scale as usize;
    if width == 0 {
        return Some(unscaled.to_string());
    }
    if width > MAX_DIGITS {
        return None;
    }
    let one = 10_u128.pow(scale);
    let sign = if unscaled < 0 { "-" } else { "" };
    Some(format!("{sign}{}.{:0width$}", unscaled.unsigned_abs() / one, unscaled.unsigned_abs() % one))
}
