//! Program images: choosing their assemblies, writing them and verifying them.

mod closure;
mod section;
mod verify;
mod writer;

use cilica_metadata::image::SectionKind;

pub use verify::{is_image, verify};
use writer::Section;

use crate::error::Result;
use crate::library::ClassLibrary;
use crate::overlay::Overlay;
use crate::user::UserProgram;

/// The same inputs give the same bytes.
pub fn assemble(program: &UserProgram, library: &ClassLibrary, overlay: &Overlay) -> Result<Vec<u8>> {
    let assemblies = closure::needed_assemblies(program, library, overlay)?;
    let first_user = assemblies.len() - program.assemblies.len();
    let mut sections = Vec::new();
    for (index, bytes) in assemblies.iter().enumerate() {
        sections.push(Section { kind: SectionKind::ASSEMBLY, owner: index, bytes });
    }
    for (assembly, owner) in program.assemblies.iter().zip(first_user..) {
        sections.extend(assembly.symbols.iter().map(|bytes| Section { kind: SectionKind::SYMBOLS, owner, bytes }));
    }
    writer::write(&sections, first_user).ok_or_else(|| program.main().refusal("its image would exceed 1 GiB"))
}
