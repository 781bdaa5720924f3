//! The overlay's side of `cilica-interface`, as C#.
//!
//! Hooks become partial methods, so the compiler refuses an implementation that is missing or has another signature.

use cilica_interface::types::Spelling;
use cilica_interface::{ENUMS, Enum, Signature, hooks, layout, natives};

pub const FILE_NAME: &str = "Interface.g.cs";

const EXTERN: &str = "[MethodImpl(MethodImplOptions.InternalCall)] public static extern";
const PARTIAL: &str = "public static partial";

pub fn source() -> String {
    let constants =
        layout::CONSTANTS.iter().map(|it| format!("public const int {} = {}", pascal_case(it.name), it.value));
    let natives = natives::SIGNATURES.iter().map(|native| format!("{EXTERN} {}", signature(native)));
    let intrinsics = hooks::INTRINSICS.iter().map(|(_, text)| format!("{EXTERN} {text}"));
    let hooks =
        hooks::SIGNATURES.iter().map(signature).chain(hooks::LOWERED_SIGNATURES.iter().map(|&text| text.into()));
    [
        "#nullable enable\nnamespace Cilica;\n".into(),
        ENUMS.iter().map(enumeration).collect(),
        class("Layout", constants),
        class("Native", natives),
        class("Intrinsics", intrinsics),
        class("Hooks", hooks.map(|text| format!("{PARTIAL} {text}"))),
    ]
    .concat()
}

fn class(name: &str, members: impl Iterator<Item = String>) -> String {
    let members: String = members.map(|member| format!("    {member};\n")).collect();
    format!("static unsafe partial class {name}\n{{\n{members}}}\n")
}

fn enumeration(Enum { name, is_flags, members, .. }: &Enum) -> String {
    let value = |position: usize| if *is_flags { 1 << position } else { position };
    let members = members.iter().enumerate().map(|(position, member)| format!("{member} = {}, ", value(position)));
    format!("{}enum {name} {{ {}}}\n", if *is_flags { "[Flags] " } else { "" }, members.collect::<String>())
}

fn signature(Signature { name, parameters, result, .. }: &Signature) -> String {
    let parameter = |(name, spelling): &(&str, Spelling)| {
        let name = camel_case(name);
        let length = if spelling.has_length { format!(", int {name}Length") } else { String::new() };
        format!("{} @{name}{length}", type_name(spelling))
    };
    format!("{} {name}({})", type_name(result), parameters.iter().map(parameter).collect::<Vec<_>>().join(", "))
}

fn type_name(spelling: &Spelling) -> String {
    // A descriptor or a handle that is absent is zero.
    let mark = if spelling.is_nullable && spelling.csharp != "nint" { "?" } else { "" };
    format!("{}{mark}", spelling.csharp)
}

fn pascal_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..].to_lowercase()).collect()
}

fn camel_case(name: &str) -> String {
    name[..1].to_lowercase() + &pascal_case(name)[1..]
}
