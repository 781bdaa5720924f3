//! The properties of a program's `runtimeconfig.json`, and the section of an image that holds them.

mod refusals;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use crate::error::{About, Result};
use crate::files;

/// Each value is the text that `AppContext.GetData` gives.
#[derive(Default)]
pub struct Configuration {
    properties: BTreeMap<String, String>,
}

impl Configuration {
    /// The file that `dotnet` would read for this assembly, if there is one.
    pub fn file_of(assembly: &Path) -> Option<PathBuf> {
        Some(assembly.with_extension("runtimeconfig.json")).filter(|path| path.exists())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = files::read_input(path)?;
        let text = str::from_utf8(&bytes).in_input(path)?;
        Self::from_json(text.trim_start_matches('\u{feff}')).in_input(path)
    }

    fn from_json(text: &str) -> std::result::Result<Self, String> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        let root = parsed.map_err(|cause| format!("not valid JSON: {cause}"))?.value;
        let mut object = root.as_ref().and_then(Value::as_object).ok_or("expected a JSON object")?;
        for name in ["runtimeOptions", "configProperties"] {
            object = match object.get(name).map(|property| &property.value) {
                None | Some(Value::NullKeyword(_)) => return Ok(Self::default()),
                Some(inner) => inner.as_object().ok_or(format!("`{name}` must be an object"))?,
            };
        }
        let text_of = |value: &Value<'_>| match value {
            Value::StringLit(string) => string.value.to_string(),
            _ => compact_json(value, text),
        };
        let properties = object.properties.iter().map(|it| (it.name.as_str().to_owned(), text_of(&it.value)));
        Ok(Self { properties: properties.collect() })
    }

    /// Gives nothing if the section is damaged.
    pub fn from_section(mut section: &[u8]) -> Option<Self> {
        let mut properties = BTreeMap::new();
        while !section.is_empty() {
            properties.insert(take_text(&mut section)?, take_text(&mut section)?);
        }
        Some(Self { properties })
    }

    /// Names and values in turn, each its length and then its UTF-8.
    pub fn to_section(&self) -> Vec<u8> {
        let texts = self.properties.iter().flat_map(|(name, value)| [name, value]);
        texts.flat_map(|text| (text.len() as u32).to_le_bytes().into_iter().chain(text.bytes())).collect()
    }

    /// The value as `AppContext.TryGetSwitch` reads it.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.properties.get(name)?.trim().to_ascii_lowercase().parse().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.properties.is_empty()
    }

    /// A sentence for each property that asks for what Cilica does not do.
    pub fn refusals(&self) -> impl Iterator<Item = String> {
        self.properties.iter().filter_map(|(name, value)| {
            let reason = refusals::reason(name, self.switch(name))?;
            Some(format!("the runtime option `{name}={value}` cannot be honoured: {reason}"))
        })
    }
}

/// The value as `source` spells it, without spaces and comments.
fn compact_json(value: &Value<'_>, source: &str) -> String {
    match value {
        Value::Array(array) => {
            let elements: Vec<_> = array.elements.iter().map(|element| compact_json(element, source)).collect();
            format!("[{}]", elements.join(","))
        }
        Value::Object(object) => {
            let pairs = object.properties.iter().map(|it| (it.name.text(source), compact_json(&it.value, source)));
            let members: Vec<_> = pairs.map(|(name, value)| format!("{name}:{value}")).collect();
            format!("{{{}}}", members.join(","))
        }
        _ => value.text(source).to_owned(),
    }
}

fn take_text(bytes: &mut &[u8]) -> Option<String> {
    let (length, rest) = bytes.split_first_chunk()?;
    let text;
    (text, *bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    String::from_utf8(text.to_vec()).ok()
}
