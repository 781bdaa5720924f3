//! Each function reads its input as deeply as the product would, and panics only at a fault.

use cilica_base::{HostPages, Options, Permanent};
use cilica_metadata::image::{Image, SectionKind};
use cilica_metadata::{Assembly, MethodDef, RowId, Symbols, TypeDef};
use cilica_types::{Context, Known, Loaded, Module, Universe};
use cilica_wire::command_line::CommandLine;
use cilica_wire::{Decoder, KernelOptions, Received};

/// Loads the assembly as a plug-in, lays out each of its types and lowers each of its methods.
pub fn assembly(image: &'static [u8], file: &[u8]) {
    static PAGES: HostPages = HostPages::new();
    if Assembly::parse(file).and_then(|assembly| assembly.validate()).is_err() {
        return;
    }
    // SAFETY: nothing that is made from it leaves this function.
    let owner = unsafe { Permanent::new(&PAGES) };
    // SAFETY: as above.
    let memory = unsafe { &*core::ptr::from_ref(&owner) };
    let universe = Universe::new(memory, Image::parse(image).expect("it is intact"), 0).expect("it is intact");
    let Ok(module) = universe.load_plug_in(file, None) else { return };
    for row in module.assembly.ids::<TypeDef>() {
        let class = module.definition(row).and_then(|definition| definition.ty()?.class());
        _ = class.map(|class| class.ty.to_string()).map_err(|error| error.to_string());
    }
    for row in module.assembly.ids::<MethodDef>() {
        _ = lower(module, row).map_err(|error| error.to_string());
    }
}

fn lower(module: Module, row: MethodDef) -> Loaded<()> {
    let (open, argument) = (module.resolve_method(row.token(), Context::EMPTY)?, module.universe.known(Known::Int64)?);
    let owner = match open.owner.definition() {
        Some(class) => class.instantiate(&vec![argument; open.owner.arguments().len()])?,
        None => open.owner,
    };
    let method = owner.method(row)?.instantiate(&vec![argument; open.arity.into()])?;
    if !cilica_lower::is_native(method) {
        let code = cilica_lower::lower(method)?;
        assert_eq!(cilica_lower::verify(code, &module.universe.memory.scratch())?, None, "in {code}");
    }
    Ok(())
}

/// The runtime checks no hashes, so neither does this.
pub fn image(bytes: &[u8]) {
    let Ok(image) = Image::parse_any_interface(bytes) else { return };
    image.find_assembly("System.Runtime");
    for packed in (0..image.assembly_count()).filter_map(|index| image.assembly(index).ok()) {
        packed.find_type("", "Program");
        packed.override_of(1);
        _ = Assembly::parse(packed.bytes()).and_then(|assembly| assembly.validate());
    }
    if let Some(Ok(symbols)) = image.find_section(SectionKind::SYMBOLS, image.main()).map(Symbols::parse) {
        (0..40).filter_map(|row| symbols.locate(MethodDef(row), row)).for_each(|line| _ = line.file.to_string());
    }
    if let Some(section) =
        image.find_section(SectionKind::PRECOMPILED, image.main()).and_then(cilica_aot::Section::parse)
    {
        (0..section.entry_count() as u32).for_each(|index| _ = section.entry(index));
        for function in section.functions_with_hash(0).chain(section.function_at(16)) {
            section.end_of(&function);
            function.site(4).map(|site| function.scope(site.scope));
        }
    }
}

/// The input is taken as the line's bytes, as one frame's message, and as the command line that a message may carry.
pub fn serial(bytes: &[u8]) {
    const MARKERS: [u8; 3] = [0xF5, 0xF6, 0xF7];
    let content = bytes.iter().copied().chain(cilica_wire::checksum(bytes).to_le_bytes());
    let escaped =
        content.flat_map(|byte| if MARKERS.contains(&byte) { vec![MARKERS[2], byte ^ 0x80] } else { vec![byte] });
    let mut decoder = Decoder::default();
    for byte in bytes.iter().copied().chain([MARKERS[0]]).chain(escaped).chain([MARKERS[1]]) {
        if let Some(Received::Message(message)) = decoder.push(byte) {
            let (mut second, mut arrivals) = (Decoder::default(), 0);
            cilica_wire::encode(message, |byte| {
                arrivals += usize::from(second.push(byte) == Some(Received::Message(message)))
            });
            assert_eq!(arrivals, 1, "{message:?} does not survive the line");
        }
    }
    let Ok(line) = CommandLine::parse(bytes) else { return };
    let (mut runtime, mut kernel) = (Options::default(), KernelOptions::default());
    for option in &line.options {
        _ = kernel.set(option);
        _ = runtime.set(option).map_err(|error| error.to_string());
    }
    runtime.compile_commands.directive("System.Collections.Generic.List`1+Enumerator[System.Int32]", "MoveNext", None);
}
