//! Feature switches that the program's configuration sets. Each one's getter is bound to a method of the overlay that
//! returns a constant, so that lowering folds it and never loads the code behind it.

use std::collections::BTreeMap;

use cilica_metadata::{Assembly, CustomAttribute, MethodDef, Part, Property, Reader, Result, TypeDef};

use crate::configuration::Configuration;

/// A program can turn this off, but only the runtime knows whether it is on.
const DYNAMIC_CODE: &str = "System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported";

pub struct Switches<'a> {
    configuration: &'a Configuration,
    /// The overlay's methods that return false and true.
    constants: [MethodDef; 2],
}

impl<'a> Switches<'a> {
    pub fn new(configuration: &'a Configuration, overlay: &[u8]) -> Result<Self> {
        let overlay = Assembly::parse(overlay)?;
        let class = overlay.ids::<TypeDef>().find(|&ty| overlay.type_is(ty.into(), "Cilica", "FeatureSwitches"));
        let methods = overlay.methods_of(class.expect("the overlay has the class"))?;
        let constants = ["Off", "On"].map(|name| {
            let is_named = |&method: &MethodDef| overlay.row(method).is_ok_and(|row| row.holds(MethodDef::name, name));
            methods.clone().find(is_named).expect("the class has the method")
        });
        Ok(Self { configuration, constants })
    }

    /// An assembly's encoded bindings, with those of its switches. The overlay's own choice for a getter stands.
    pub fn add_to(&self, bindings: Vec<u8>, file: &[u8]) -> Result<Vec<u8>> {
        if self.configuration.is_empty() {
            return Ok(bindings);
        }
        let rows: Vec<_> = bindings.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let mut bound: BTreeMap<_, _> = rows.as_chunks().0.iter().map(|&[target, body]| (target, body)).collect();
        for (getter, name) in definitions(&Assembly::parse(file)?)? {
            if let Some(is_on) = self.configuration.switch(&name).filter(|&is_on| !is_on || name != DYNAMIC_CODE) {
                bound.entry(getter.0).or_insert(self.constants[usize::from(is_on)].0);
            }
        }
        Ok(bound.into_iter().flat_map(<[u32; 2]>::from).flat_map(u32::to_le_bytes).collect())
    }
}

/// The getter and the switch's name of each property with a `[FeatureSwitchDefinition]`.
fn definitions(assembly: &Assembly<'_>) -> Result<Vec<(MethodDef, String)>> {
    const GETTER: u16 = 2;
    let (namespace, class) = ("System.Diagnostics.CodeAnalysis", "FeatureSwitchDefinitionAttribute");
    let mut found = Vec::new();
    for attribute in assembly.rows::<CustomAttribute>() {
        let parent = attribute.parent()?;
        if parent.to::<Property>().is_some()
            && assembly.type_is(assembly.attribute_type(attribute.id)?, namespace, class)
        {
            let name = String::from_utf8_lossy(Reader::at(attribute.value()?, 2, Part::Blob)?.blob()?);
            let getter = assembly.accessors_of(parent).find(|accessor| accessor.semantics() == GETTER);
            found.extend(getter.map(|getter| (getter.method(), name.into_owned())));
        }
    }
    Ok(found)
}
