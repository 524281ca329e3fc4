//! Values that Java's server takes in more than one spelling.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::RawJson;

/// `true` or `false`, with or without quotes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LooseBool(pub bool);

impl<'de> Deserialize<'de> for LooseBool {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match RawJson::deserialize(deserializer)?.as_str().trim_matches('"').to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(LooseBool(true)),
            "false" | "0" => Ok(LooseBool(false)),
            _ => Err(de::Error::custom("expected true or false")),
        }
    }
}

/// Properties in which a number or a boolean stands for its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LooseProperties(pub BTreeMap<String, String>);

struct LooseText(String);

impl<'de> Deserialize<'de> for LooseText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = RawJson::deserialize(deserializer)?;
        match json.as_bytes().first() {
            Some(b'"') => serde_json::from_str(json.as_str()).map(LooseText).map_err(de::Error::custom),
            Some(b't' | b'f' | b'-' | b'0'..=b'9') => Ok(LooseText(json.as_str().to_owned())),
            _ => Err(de::Error::custom("expected a string")),
        }
    }
}

impl<'de> Deserialize<'de> for LooseProperties {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let properties = BTreeMap::<String, LooseText>::deserialize(deserializer)?;
        Ok(LooseProperties(properties.into_iter().map(|(name, text)| (name, text.0)).collect()))
    }
}

/// Reads one of the `choices`, in any case.
pub(crate) fn word<'de, D: Deserializer<'de>, T: Copy>(deserializer: D, choices: &[(&str, T)]) -> Result<T, D::Error> {
    let text = String::deserialize(deserializer)?;
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&text));
    found.map(|(_, value)| *value).ok_or_else(|| {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        de::Error::custom(format!("expected {}, not {text:?}", words.join(" or ")))
    })
}
