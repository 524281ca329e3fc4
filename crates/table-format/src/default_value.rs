//! Column defaults. Java parses every default of every schema, so one that it refuses makes the table unloadable.

use serde_json::Value;
use uuid::Uuid;

use crate::error::{ensure, invalid};
use crate::value_text::{DAY_NANOS, Temporal, spell_decimal, unscaled, with_offset};
use crate::{Error, Field, Primitive, RawJson, Schema, Type};

const MICROSECOND_NANOS: i128 = 1000;

impl Schema {
    /// Gives each default the specification's spelling, and leaves one that has none as it is.
    pub(crate) fn respell_defaults(&mut self) {
        self.fields.iter_mut().for_each(respell_field);
    }
}

fn respell_field(field: &mut Field) {
    for default in field.initial_default.iter_mut().chain(&mut field.write_default) {
        if let Some(value) = spelling(default, &field.field_type) {
            *default = RawJson::of(&value);
        }
    }
    respell_inside(&mut field.field_type);
}

fn respell_inside(outer: &mut Type) {
    match outer {
        Type::Primitive(_) => {}
        Type::Struct(nested) => nested.fields.iter_mut().for_each(respell_field),
        Type::List(list) => respell_inside(&mut list.element),
        Type::Map(map) => {
            respell_inside(&mut map.key);
            respell_inside(&mut map.value);
        }
    }
}

/// Whether the specification allows this type a default that Java cannot load.
pub(crate) fn is_beyond_java(field_type: &Type) -> bool {
    !matches!(field_type, Type::Primitive(primitive) if !primitive.is_geospatial())
}

pub(crate) fn check_defaults(field: &Field) -> Result<(), Error> {
    let name = &field.name;
    for default in field.initial_default.iter().chain(&field.write_default) {
        if spelling(default, &field.field_type).is_some() {
            continue;
        }
        return Err(match &field.field_type {
            Type::Primitive(primitive) if !primitive.is_geospatial() => {
                invalid!("Invalid default for {name}: {:.80} is not a value of type {primitive}", default.as_str())
            }
            _ => invalid!("Invalid default for {name}: Iceberg's Java library loads none but null for its type"),
        });
    }
    Ok(())
}

/// Java loads a decimal that has too many digits, and fails only on a row that gets it.
pub(crate) fn check_precision(field: &Field) -> Result<(), Error> {
    let Type::Primitive(Primitive::Decimal { precision, scale }) = field.field_type else { return Ok(()) };
    for default in field.initial_default.iter().chain(&field.write_default) {
        let value = unscaled(default.as_str().trim_matches('"'), scale).unwrap_or_default();
        let name = &field.name;
        ensure!(
            value.unsigned_abs() < 10_u128.pow(precision),
            "Invalid default for {name}: it has over {precision} digits"
        );
    }
    Ok(())
}

/// The value as the specification writes it, if its meaning is plain and Java can load it.
fn spelling(default: &RawJson, field_type: &Type) -> Option<Value> {
    let Type::Primitive(primitive) = field_type else { return None };
    let json = default.as_str();
    let text = || serde_json::from_str::<String>(json).ok();
    let number = || json.trim_matches('"').parse::<f64>().ok().filter(|number| number.is_finite());
    let is_hex = |text: &String| text.len().is_multiple_of(2) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some(match *primitive {
        Primitive::Boolean => json.parse::<bool>().ok()?.into(),
        Primitive::Int => json.parse::<i32>().ok()?.into(),
        Primitive::Long => json.parse::<i64>().ok()?.into(),
        Primitive::Float => number().filter(|number| (*number as f32).is_finite())?.into(),
        Primitive::Double => number()?.into(),
        Primitive::Decimal { scale, .. } => spell_decimal(unscaled(json.trim_matches('"'), scale)?, scale)?.into(),
        Primitive::Date => {
            let midnight = Temporal::Date.parse(&text()?).filter(|nanos| nanos % DAY_NANOS == 0)?;
            Temporal::Date.spell(midnight)?.into()
        }
        Primitive::Time => in_steps(Temporal::Time, &text()?, MICROSECOND_NANOS)?,
        Primitive::Timestamp => in_steps(Temporal::Timestamp, &text()?, MICROSECOND_NANOS)?,
        Primitive::Timestamptz => in_steps(Temporal::Timestamptz, &text()?, MICROSECOND_NANOS)?,
        Primitive::TimestampNs => in_steps(Temporal::Timestamp, &text()?, 1)?,
        Primitive::TimestamptzNs => in_steps(Temporal::Timestamptz, &text()?, 1)?,
        Primitive::String => text()?.into(),
        Primitive::Uuid => Uuid::try_parse(&text()?).ok()?.to_string().into(),
        Primitive::Fixed(length) => text().filter(|text| is_hex(text) && text.len() / 2 == length as usize)?.into(),
        Primitive::Binary => text().filter(is_hex)?.into(),
        Primitive::Unknown | Primitive::Variant | Primitive::Geometry(_) | Primitive::Geography(_) => return None,
    })
}

/// Digits below the type's step are dropped, as Java drops them.
fn in_steps(temporal: Temporal, text: &str, step_nanos: i128) -> Option<Value> {
    if temporal == Temporal::Timestamptz {
        // Without one it would be anybody's guess.
        with_offset(text)?;
    }
    let steps = i64::try_from(temporal.parse(text)? / step_nanos).ok()?;
    temporal.spell(i128::from(steps) * step_nanos).map(Value::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(primitive: &str, json: &str) -> Option<String> {
        let field_type = Type::Primitive(Primitive::parse(primitive).unwrap());
        spelling(&serde_json::from_str(json).unwrap(), &field_type).map(|value| value.to_string())
    }

    #[test]
    fn default_whose_meaning_is_plain_gets_the_spelling_of_the_spec() {
        for (primitive, sent, stored) in [
            ("double", "1", "1.0"),
            ("float", r#""-2.5""#, "-2.5"),
            ("decimal(9, 2)", r#""-14.2""#, r#""-14.20""#),
            ("decimal(9, 2)", "3", r#""3.00""#),
            ("decimal(20, 10)", r#""0E-10""#, r#""0.0000000000""#),
            ("decimal(9, 7)", r#""1E-7""#, r#""0.0000001""#),
            ("date", r#""2026-12-31""#, r#""2026-12-31""#),
            ("time", r#""22:31""#, r#""22:31:00""#),
            ("timestamp", r#""2017-11-16 22:31:08""#, r#""2017-11-16T22:31:08""#),
            ("timestamptz", r#""2017-11-16 22:31:08.123456+02""#, r#""2017-11-16T20:31:08.123456+00:00""#),
            ("timestamptz_ns", r#""2017-11-16T22:31:08.000000001Z""#, r#""2017-11-16T22:31:08.000000001+00:00""#),
            ("uuid", r#""F79C3E09677C4BBDA4793F349CB785E7""#, r#""f79c3e09-677c-4bbd-a479-3f349cb785e7""#),
            ("fixed[2]", r#""00FF""#, r#""00FF""#),
        ] {
            assert_eq!(spelled(primitive, sent).as_deref(), Some(stored), "{primitive} {sent}");
        }
    }

    #[test]
    fn default_that_needs_guessing_or_does_not_fit_has_no_spelling() {
        for (primitive, sent) in [
            ("int", "1.5"),
            ("double", r#""NaN""#),
            ("float", "1e300"),
            ("decimal(9, 2)", r#""14,20""#),
            ("decimal(9, 2)", r#""1.005""#),
            ("date", r#""31/12/2026""#),
            ("date", r#""26-12-31""#),
            ("time", r#""10 pm""#),
            ("time", r#""23:59:60""#),
            ("timestamp", r#""2017-11-16T22:31:08+02:00""#),
            ("timestamptz", r#""2017-11-16T22:31:08""#),
            ("timestamp_ns", r#""2300-01-01T00:00:00""#),
            ("uuid", r#""f79c3e09""#),
            ("fixed[2]", r#""00""#),
            ("binary", r#""xyz""#),
            ("geometry", r#""POINT (30 10)""#),
        ] {
            assert_eq!(spelled(primitive, sent), None, "{primitive} {sent}");
        }
    }
}
