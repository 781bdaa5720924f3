//! What an assembly needs from others.

use std::collections::BTreeSet;

use cilica_metadata::cil::{Instruction, Opcode};
use cilica_metadata::{Assembly, AssemblyRef, CustomAttribute, MethodDef, Result, TypeRef};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeReference {
    pub assembly: String,
    pub namespace: String,
    pub name: String,
}

/// The top-level types of other assemblies that the metadata refers to.
pub fn type_references(assembly: &Assembly<'_>) -> Result<BTreeSet<TypeReference>> {
    let mut references = BTreeSet::new();
    for row in assembly.rows::<TypeRef>() {
        if let Some(scope) = row.scope()?.to::<AssemblyRef>() {
            let [assembly, namespace, name] = [assembly.row(scope)?.name()?, row.namespace()?, row.name()?];
            references.insert(TypeReference {
                assembly: assembly.into(),
                namespace: namespace.into(),
                name: name.into(),
            });
        }
    }
    Ok(references)
}

/// Whatever in the string literals and attributes could be an assembly's name, with the type that precedes it.
/// This is how `typeof` in an attribute, `Type.GetType` and `Assembly.Load` refer to one. Most are not names at all.
pub fn named_in_text(assembly: &Assembly<'_>) -> BTreeSet<TypeReference> {
    let attributes = assembly.rows::<CustomAttribute>().filter_map(|row| row.value().ok());
    let mut texts: BTreeSet<_> = attributes.map(|blob| String::from_utf8_lossy(blob).into_owned()).collect();
    let literals = literal_offsets(assembly).into_iter().filter_map(|offset| assembly.user_string(offset).ok());
    texts.extend(literals.map(|literal| String::from_utf16_lossy(&literal.units().collect::<Vec<_>>())));

    let mut references = BTreeSet::new();
    for text in &texts {
        let mut before = "";
        for piece in text.split([',', '[', ']']).map(str::trim) {
            let full_name = before.rsplit(|c| !is_in_name(c) && c != '+').next().unwrap_or_default();
            let outermost = full_name.split('+').next().unwrap_or_default();
            let (namespace, name) = outermost.rsplit_once('.').unwrap_or(("", outermost));
            // In an attribute a length precedes the name, and may itself look like a letter.
            for namespace in [namespace, namespace.get(1..).unwrap_or_default()] {
                let assembly = piece.split(char::is_control).next().unwrap_or_default();
                if !assembly.is_empty() && assembly.chars().all(is_in_name) {
                    let [assembly, namespace, name] = [assembly, namespace, name].map(str::to_owned);
                    references.insert(TypeReference { assembly, namespace, name });
                }
            }
            before = piece;
        }
    }
    references
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-`".contains(c)
}

/// Invalid IL ends the scan of its method: it is the runtime's to report, if it is ever reached.
fn literal_offsets(assembly: &Assembly<'_>) -> BTreeSet<u32> {
    let mut offsets = BTreeSet::new();
    for body in assembly.ids::<MethodDef>().filter_map(|method| assembly.body(method).ok()?) {
        offsets.extend(instructions(body.code).filter(|it| it.opcode == Opcode::Ldstr).map(|it| it.token().row()));
    }
    offsets
}

fn instructions(code: &[u8]) -> impl Iterator<Item = Instruction> {
    std::iter::successors(Instruction::decode(code, 0).ok(), |previous| Instruction::decode(code, previous.next).ok())
}
