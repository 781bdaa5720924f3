//! The classes that a virtual call is likely to meet, as far as metadata tells.

use std::collections::HashMap;

use cilica_types::{Known, Loaded, Ty, Universe};

use crate::reach::is_the_programs;

/// For each of the main assembly's classes and interfaces, its own concrete classes that are of that type.
#[derive(Default)]
pub struct Receivers(HashMap<Ty, Vec<Ty>>);

impl Receivers {
    pub fn of_program(universe: &'static Universe) -> Loaded<Self> {
        let (main, mut this) = (universe.module(universe.image.main())?, Self::default());
        let types = main.definitions().filter_map(|definition| definition.ty().ok());
        for ty in types.filter(|ty| !ty.is_open && !ty.is_abstract() && ty.class().is_ok()) {
            for &above in ty.ancestors()?.iter().chain(ty.interfaces()?).filter(|above| is_the_programs(above)) {
                this.0.entry(above).or_default().push(ty);
            }
        }
        Ok(this)
    }

    /// None if there are more than a call should test for.
    pub fn likely(&self, owner: Ty) -> [Option<Ty>; 2] {
        match self.0.get(owner).map(Vec::as_slice) {
            Some(&[only]) => [Some(only), None],
            Some(&[first, second]) => [Some(first), Some(second)],
            Some(_) => [None; 2],
            None => [default_comparer(owner), None],
        }
    }
}

/// The class of `EqualityComparer<T>.Default` or `Comparer<T>.Default`, where `T` compares itself. It is
/// only a guess at the overlay's choice, which compiled code tests.
fn default_comparer(owner: Ty) -> Option<Ty> {
    let (definition, &[compared]) = (owner.definition().filter(|it| it.module.is_core_library())?, owner.arguments())
    else {
        return None;
    };
    let (class, interface) = match definition.name {
        "EqualityComparer`1" if !compared.is(Known::String) => ("GenericEqualityComparer`1", "IEquatable`1"),
        "Comparer`1" => ("GenericComparer`1", "IComparable`1"),
        _ => return None,
    };
    let instance =
        |namespace, name| definition.module.find_definition(namespace, name).ok()?.instantiate(&[compared]).ok();
    compared.is_assignable_to(instance("System", interface)?).ok()?.then(|| instance(definition.namespace, class))?
}
