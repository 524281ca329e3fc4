//! What parts the levels of a namespace in a URL.

use std::str::FromStr;

use percent_encoding::percent_decode_str;

const UNIT_SEPARATOR: char = '\u{1f}';
/// No name can hold one of these, and no client or proxy gives them a meaning in a path.
const CHOICES: [char; 4] = [UNIT_SEPARATOR, ':', '|', '*'];

/// The one that clients are told to use. The specification's default, `%1F`, works beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Separator(char);

impl Separator {
    pub fn split(self, text: &str) -> Vec<String> {
        text.split([UNIT_SEPARATOR, self.0]).map(String::from).collect()
    }

    pub fn character(self) -> char {
        self.0
    }

    /// For `/config`, unless it is the default.
    pub fn advertised(self) -> Option<String> {
        (self.0 != UNIT_SEPARATOR).then(|| format!("%{:02X}", u32::from(self.0)))
    }
}

impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let character = percent_decode_str(text).decode_utf8_lossy().parse().ok();
        let chosen = character.filter(|character| CHOICES.contains(character));
        chosen.map(Separator).ok_or("it must be one of : | * and %1F, which no name can hold")
    }
}
