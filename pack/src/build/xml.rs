//! The XML of MSBuild's projects and solutions.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    /// Its own text, without that of its children.
    pub text: String,
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> quick_xml::Result<Self> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((text(attribute.key.as_ref()), value.into_owned()));
        }
        Ok(Self { name: text(tag.local_name().as_ref()), attributes, text: String::new() })
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// Every element of a document, in the order of their start tags.
pub fn elements(document: &str) -> quick_xml::Result<Vec<Element>> {
    let mut reader = Reader::from_str(document);
    reader.config_mut().expand_empty_elements = true;
    let (mut elements, mut open) = (Vec::<Element>::new(), Vec::new());
    loop {
        let text = match reader.read_event()? {
            Event::Start(tag) => {
                open.push(elements.len());
                elements.push(Element::new(&tag)?);
                continue;
            }
            Event::End(_) => {
                open.pop();
                continue;
            }
            Event::Text(text) => text.decode()?.into_owned(),
            Event::CData(text) => text.decode()?.into_owned(),
            Event::GeneralRef(entity) => quick_xml::escape::unescape(&format!("&{};", entity.decode()?))?.into_owned(),
            Event::Eof => return Ok(elements),
            _ => continue,
        };
        if let Some(&innermost) = open.last() {
            elements[innermost].text += &text;
        }
    }
}
