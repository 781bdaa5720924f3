//! Classes that implement `IDynamicInterfaceCastable`, whose objects each say which further interfaces they have.

use crate::{Category, Known, Loaded, Method, ModuleData, Ty, TypeData, Universe};
use cilica_metadata::{RowId, Token, TypeRef};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

const NAMESPACE: &str = "System.Runtime.InteropServices";

/// How many of the first modules are known not to mention the interface, or `FOUND`.
#[derive(Default)]
pub(crate) struct DynamicCastScan(AtomicU32);

const FOUND: u32 = u32::MAX;

impl TypeData {
    /// Whether an object of exactly this type is asked about the interfaces that its class lacks. A box never is.
    pub fn casts_dynamically(&'static self) -> Loaded<bool> {
        Ok(self.category() == Some(Category::Class)
            && self.interfaces()?.iter().any(|it| it.is(Known::DynamicCastable)))
    }

    /// Whether an object of exactly this type is an instance of `target`, or `None` if only the object can tell.
    pub fn fixed_instance_test(&'static self, target: Ty) -> Loaded<Option<bool>> {
        let answer = self.is_assignable_to(target)?;
        Ok((answer || !target.is_interface() || !self.casts_dynamically()?).then_some(answer))
    }

    /// Whether it is an interface that such an object may name to implement another.
    pub fn is_dynamic_implementation(&self) -> Loaded<bool> {
        let Some(definition) = self.definition().filter(|_| self.is_interface()) else { return Ok(false) };
        let name = "DynamicInterfaceCastableImplementationAttribute";
        Ok(definition.module.assembly.find_attribute(definition.row.into(), NAMESPACE, name)?.is_some())
    }
}

impl ModuleData {
    /// Called for each TypeRef of an emitted or collectible module, which the scan would miss.
    pub(crate) fn note_type_reference(&self, reference: Token) {
        let (namespace, name) = Known::DynamicCastable.path();
        if self.assembly.type_is(reference, namespace, name) {
            self.universe.dynamic_cast_scan.0.store(FOUND, Relaxed);
        }
    }
}

impl Universe {
    /// The core library's (object, interface, whether a refusal throws) -> bool.
    pub fn dynamic_cast_helper(&'static self) -> Loaded<Method> {
        self.dynamic_helper("IsInterfaceImplemented", 3)
    }

    /// The core library's (object, interface) -> the interface that implements it.
    pub fn dynamic_implementation_helper(&'static self) -> Loaded<Method> {
        self.dynamic_helper("GetInterfaceImplementation", 2)
    }

    fn dynamic_helper(&'static self, name: &str, parameters: u32) -> Loaded<Method> {
        let class = self.core_library()?.find_definition(NAMESPACE, "DynamicInterfaceCastableHelpers")?;
        class.ty()?.find_method(name, Some(parameters))
    }

    /// Whether any of the user's assemblies so far mentions the interface, so that a cast may run the program's code.
    pub fn may_cast_dynamically(&'static self) -> bool {
        let (namespace, name) = Known::DynamicCastable.path();
        let mentions = |index| -> Loaded<bool> {
            if !self.packed(index)?.is_user() {
                return Ok(false);
            }
            let assembly = &self.module(index)?.assembly;
            Ok(assembly.ids::<TypeRef>().any(|row| assembly.type_is(row.token(), namespace, name)))
        };
        let (scanned, count) = (self.dynamic_cast_scan.0.load(Relaxed), self.module_count());
        let is_found = scanned == FOUND || (scanned..count).any(|index| mentions(index).unwrap_or(true));
        self.dynamic_cast_scan.0.fetch_max(if is_found { FOUND } else { count }, Relaxed);
        is_found
    }
}
