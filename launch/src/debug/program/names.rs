//! Names as the source has them, from those that the compiler and the runtime use.

use super::Module;
use cilica_metadata::{MethodDef, RowId, TypeDef};

/// A damaged file could nest a type in itself.
pub const MAX_NESTING: usize = 64;

const KEYWORDS: [(&str, &str); 18] = [
    ("Boolean", "bool"),
    ("Byte", "byte"),
    ("Char", "char"),
    ("Decimal", "decimal"),
    ("Double", "double"),
    ("Int16", "short"),
    ("Int32", "int"),
    ("Int64", "long"),
    ("IntPtr", "nint"),
    ("Object", "object"),
    ("SByte", "sbyte"),
    ("Single", "float"),
    ("String", "string"),
    ("UInt16", "ushort"),
    ("UInt32", "uint"),
    ("UInt64", "ulong"),
    ("UIntPtr", "nuint"),
    ("Void", "void"),
];

/// Whether a type of this simple name is a closure or a state machine.
pub fn is_generated(name: &str) -> bool {
    name.starts_with("<>c")
        || name.starts_with('<') && name.rsplit_once('>').is_some_and(|(_, end)| end.starts_with('d'))
}

/// An automatic property's field, a captured constructor parameter and an anonymous type's member go by the name inside.
pub fn field_name(name: &str) -> &str {
    let inside = name.strip_prefix('<').and_then(|rest| rest.rsplit_once('>'));
    inside.filter(|(_, kind)| ["k__BackingField", "P", "i__Field"].contains(kind)).map_or(name, |(inside, _)| inside)
}

/// `List<int>` from ``System.Collections.Generic.List`1[System.Int32]``.
pub fn type_name(runtime_name: &str) -> String {
    let (mut name, mut closers) = (String::new(), Vec::new());
    let (mut is_generic, mut rest) = (false, runtime_name);
    while let Some(first) = rest.chars().next() {
        let length = rest.find(['[', ']', ',']).unwrap_or(rest.len());
        match first {
            '[' => {
                name.push(if is_generic { '<' } else { '[' });
                closers.push(if is_generic { '>' } else { ']' });
            }
            ']' => name.push(closers.pop().unwrap_or(']')),
            ',' => name.push_str(if closers.last() == Some(&'>') { ", " } else { "," }),
            _ => name.push_str(&simple_name(&rest[..length])),
        }
        is_generic = rest[..length].contains('`');
        rest = &rest[length.max(1)..];
    }
    name
}

fn simple_name(full: &str) -> String {
    let (stem, pointers) = full.split_at(full.trim_end_matches(['*', '&']).len());
    let keyword = KEYWORDS.iter().find(|(name, _)| stem.strip_prefix("System.") == Some(name));
    let outermost = stem.split('+').next().unwrap_or(stem);
    let nested = stem[outermost.rfind('.').map_or(0, |dot| dot + 1)..].split('+').map(without_arity);
    keyword.map_or_else(|| Vec::from_iter(nested).join("."), |(_, keyword)| keyword.to_string()) + pointers
}

fn without_arity(name: &str) -> &str {
    name.split('`').next().unwrap_or(name)
}

/// `Main.Helper` from `<<Main>$>g__Helper|0_0`.
fn method_name(name: &str) -> String {
    let Some((inside, kind)) = name.strip_prefix('<').and_then(|rest| rest.rsplit_once('>')) else {
        return name.into();
    };
    let outer = method_name(inside);
    match kind.strip_prefix("g__") {
        Some(local) => format!("{outer}.{}", local.split('|').next().unwrap_or(local)),
        None if kind.starts_with("b__") => format!("{outer}.lambda"),
        None => outer,
    }
}

impl Module {
    pub fn name_of_type(&self, ty: TypeDef) -> &'static str {
        self.assembly.row(ty).and_then(|row| row.name()).unwrap_or_default()
    }

    /// The type and those around it, from the innermost out, but for those that the compiler made.
    pub fn source_types(&self, ty: TypeDef) -> impl Iterator<Item = TypeDef> {
        let all = std::iter::successors(Some(ty), |&ty| self.assembly.enclosing_type(ty)).take(MAX_NESTING);
        all.filter(|&ty| !is_generated(self.name_of_type(ty)))
    }

    /// With its namespace and dots throughout, and empty for one that the compiler made.
    pub fn full_name(&self, ty: TypeDef) -> String {
        if is_generated(self.name_of_type(ty)) {
            return String::new();
        }
        let mut parts: Vec<_> = self.source_types(ty).map(|ty| without_arity(self.name_of_type(ty))).collect();
        let outermost = self.source_types(ty).last().and_then(|ty| self.assembly.type_name(ty.token()).ok());
        parts.extend(outermost.map(|name| name.namespace).filter(|namespace| !namespace.is_empty()));
        parts.reverse();
        parts.join(".")
    }

    /// A step of an async method or an iterator goes by the name of that method.
    pub fn name_of_method(&self, method: MethodDef) -> String {
        let Ok(owner) = self.assembly.method_owner(method) else { return "?".into() };
        let own = self.assembly.row(method).and_then(|row| row.name()).unwrap_or_default();
        let name = Some(self.name_of_type(owner)).filter(|&machine| own == "MoveNext" && is_generated(machine));
        let class = self.source_types(owner).next().map(|ty| self.full_name(ty)).unwrap_or_default();
        let name = name.unwrap_or(own);
        format!("{class}.{}", method_name(&name[..name.floor_char_boundary(1000)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_spelled_as_in_c_sharp() {
        let dictionary = "System.Collections.Generic.Dictionary`2[System.String,A.B+C`1[System.Int32[,]][]]";
        assert_eq!(type_name(dictionary), "Dictionary<string, B.C<int[,]>[]>");
        assert_eq!(type_name("System.Byte*[]"), "byte*[]");
    }

    #[test]
    fn generated_methods_are_named_after_their_source() {
        assert_eq!(method_name("<<<Main>$>g__Helper|0_0>d"), "Main.Helper");
        assert_eq!(method_name("<Run>b__3_0"), "Run.lambda");
    }
}
