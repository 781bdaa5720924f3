//! The user's assemblies and their symbols: lines, and the names of methods, variables and types.

mod names;
mod sources;

use crate::deploy::plan;
use anyhow::{Context, Result};
use cilica_debug::Location;
use cilica_metadata::image::PackedAssembly;
use cilica_metadata::{Assembly, Element, MethodDef, RowId, Scopes, SourceSpan, Symbols, TypeDef};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

pub use names::{field_name, is_generated, type_name};
use sources::Document;

/// One of the user's assemblies that has symbols.
pub struct Module {
    pub assembly: Assembly<'static>,
    symbols: Symbols<'static>,
    pub scopes: Scopes<'static>,
    documents: Vec<Document>,
}

/// By their indices in the image.
pub struct Program {
    modules: BTreeMap<u32, Module>,
}

/// A parameter or a local.
pub struct Declared {
    /// The parameters come first.
    pub index: u32,
    pub name: String,
    /// Its type, if that is one of this assembly's.
    pub ty: Option<TypeDef>,
}

impl Program {
    /// `directory` is the start of the image, and `read` gives any section of it. `path` is what the user built.
    pub fn read(
        directory: &[u8],
        path: Option<&Path>,
        mut read: impl FnMut(Range<usize>) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let mut modules = BTreeMap::new();
        for (index, [assembly, symbols]) in plan::assemblies_with_symbols(directory) {
            // The process serves one program.
            let (section, pdb) = (&*read(assembly)?.leak(), &*read(symbols)?.leak());
            let packed = PackedAssembly::parse(section).context("the image is damaged")?;
            let parts = || {
                Ok::<_, cilica_metadata::Error>((
                    Assembly::parse(packed.bytes())?,
                    Symbols::parse(pdb)?,
                    Scopes::parse(pdb)?,
                ))
            };
            match parts() {
                Ok((assembly, symbols, scopes)) => {
                    let names = (1..).map_while(|row| symbols.document(row));
                    let documents = names.map(|name| Document::new(&name.to_string(), path)).collect();
                    modules.insert(index, Module { assembly, symbols, scopes, documents });
                }
                Err(error) => super::editor::note(format_args!("{} cannot be debugged: {error}", packed.name())),
            }
        }
        Ok(Self { modules })
    }

    pub fn module(&self, index: u32) -> Option<&Module> {
        self.modules.get(&index)
    }

    /// Beside a program that was built for debugging, an optimized assembly is taken for someone else's package.
    pub fn own_modules(&self, is_just_my_code: bool) -> Vec<u32> {
        let is_debug = |module: &Module| module.assembly.is_built_for_debugging();
        let takes_all = !is_just_my_code || !self.modules.values().any(is_debug);
        self.modules.iter().filter(|(_, module)| takes_all || is_debug(module)).map(|(&index, _)| index).collect()
    }

    /// The statement at a location, and its file.
    pub fn statement_at(&self, at: Location) -> Option<(SourceSpan, &Path)> {
        let module = self.module(at.module)?;
        let points =
            module.symbols.sequence_points(MethodDef(at.method)).filter_map(|it| Some((it.il_offset, it.span?)));
        // The code before a method's first statement counts as that statement.
        let (_, span) = points.reduce(|found, next| if next.0 <= at.il_offset { next } else { found })?;
        Some((span, &module.documents.get(span.document.checked_sub(1)? as usize)?.path))
    }

    /// Whether the method or its class asks that steps not end in it, or it belongs to an automatic property.
    pub fn is_stepped_through(&self, at: Location) -> bool {
        let Some(Module { assembly, .. }) = self.module(at.module) else { return false };
        let method = MethodDef(at.method);
        let name = assembly.row(method).and_then(|row| row.name()).unwrap_or_default();
        let generated =
            assembly.find_attribute(method.token(), "System.Runtime.CompilerServices", "CompilerGeneratedAttribute");
        if (name.starts_with("get_") || name.starts_with("set_")) && matches!(generated, Ok(Some(_))) {
            return true;
        }
        let owner = assembly.method_owner(method).ok();
        let types = std::iter::successors(owner, |&ty| assembly.enclosing_type(ty)).take(names::MAX_NESTING);
        types.map(RowId::token).chain([method.token()]).any(|token| {
            let has = |name| matches!(assembly.find_attribute(token, "System.Diagnostics", name), Ok(Some(_)));
            ["DebuggerHiddenAttribute", "DebuggerNonUserCodeAttribute", "DebuggerStepThroughAttribute"]
                .into_iter()
                .any(has)
        })
    }

    /// The types whose full names, with dots throughout, end in these parts.
    pub fn find_types(&self, name: &str) -> Vec<(u32, TypeDef, String)> {
        let ending = format!(".{name}");
        let all = self.modules.iter().flat_map(|(&index, module)| {
            module.assembly.ids::<TypeDef>().map(move |ty| (index, ty, module.full_name(ty)))
        });
        all.filter(|(.., full)| full == name || full.ends_with(&ending)).collect()
    }
}

impl Module {
    /// The parameters, and the locals that are in scope, from the outermost in.
    pub fn variables_at(&self, at: Location) -> Result<Vec<Declared>> {
        let (assembly, method) = (&self.assembly, MethodDef(at.method));
        let header = assembly.row(method)?.signature()?.method_header()?;
        let first = u32::from(header.has_this());
        let this = header.has_this().then(|| Declared {
            index: 0,
            name: "this".into(),
            ty: assembly.method_owner(method).ok(),
        });
        let parameters = (0..header.param_count.min(u16::MAX.into())).map(|position| {
            let mut rows = assembly.params_of(method).into_iter().flatten().filter_map(|id| assembly.row(id).ok());
            let name = rows.find(|row| u32::from(row.sequence()) == position + 1).and_then(|row| row.name().ok());
            Declared { index: first + position, name: name.unwrap_or_default().into(), ty: None }
        });
        let locals = self.scopes.locals_at(method, at.il_offset).map(|local| Declared {
            index: first + header.param_count + local.index,
            name: local.name.into(),
            ty: self.type_of_local(method, local.index),
        });
        Ok(this.into_iter().chain(parameters).chain(locals).collect())
    }

    fn type_of_local(&self, method: MethodDef, index: u32) -> Option<TypeDef> {
        let mut signature = self.assembly.row(self.assembly.body(method).ok()??.locals?).ok()?.signature().ok()?;
        signature.locals_header().ok()?;
        (0..index).try_for_each(|_| signature.skip_type()).ok()?;
        match signature.plain_element().ok()? {
            Element::Named { ty, .. } | Element::Instance { definition: ty, .. } => ty.to(),
            _ => None,
        }
    }
}
