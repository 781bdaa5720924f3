//! A copy of an assembly whose private parts the C# compiler lets the overlay use. It is never run.

use cilica_metadata::flags::{field, method, type_def};
use cilica_metadata::{Assembly, FieldDef, MethodDef, TypeDef};

pub fn publicize(assembly: &Assembly<'_>) -> Vec<u8> {
    let mut file = assembly.pe().file().to_vec();
    for row in assembly.rows::<TypeDef>() {
        let is_nested = row.flags() & type_def::VISIBILITY_MASK >= type_def::NESTED_PUBLIC;
        let visibility = if is_nested { type_def::NESTED_PUBLIC } else { type_def::PUBLIC };
        let flags = row.flags() & !type_def::VISIBILITY_MASK | visibility;
        file[row.file_range(TypeDef::flags)].copy_from_slice(&flags.to_le_bytes());
    }
    for row in assembly.rows::<FieldDef>() {
        let flags = row.flags() & !(field::ACCESS_MASK | field::INIT_ONLY) | field::PUBLIC;
        file[row.file_range(FieldDef::flags)].copy_from_slice(&flags.to_le_bytes());
    }
    for row in assembly.rows::<MethodDef>() {
        // A subclass must repeat a virtual method's access, and explicit implementations have no name in C#.
        let access = row.flags() & method::ACCESS_MASK;
        let keeps_access = matches!(access, method::PRIVATE | method::FAMILY | method::FAMILY_OR_ASSEMBLY);
        if row.flags() & method::VIRTUAL == 0 || !keeps_access {
            let flags = row.flags() & !method::ACCESS_MASK | method::PUBLIC;
            file[row.file_range(MethodDef::flags)].copy_from_slice(&flags.to_le_bytes());
        }
    }
    file
}
