//! `System.Device.Gpio`, when a program brings it. Its file stays as it is, and the five methods that choose Linux's drivers
//! are bound to methods of the overlay that give ours.

use cilica_metadata::{Assembly, MethodDef, Result, TypeDef};

use crate::names::MethodType;

pub const PACKAGE: &str = "System.Device.Gpio";
/// Our drivers, as subclasses of the package's types.
pub const ADAPTER: &str = "Cilica.Iot";

/// Each static method's namespace, class, name and parameters. Its replacement is named after its class.
const FACTORIES: [(&str, &str, &str, &[&str]); 5] = [
    ("System.Device.Gpio", "GpioController", "GetBestDriverForBoard", &[]),
    ("System.Device.I2c", "I2cDevice", "Create", &["System.Device.I2c.I2cConnectionSettings"]),
    ("System.Device.I2c", "I2cBus", "Create", &["System.Int32"]),
    ("System.Device.Spi", "SpiDevice", "Create", &["System.Device.Spi.SpiConnectionSettings"]),
    ("System.Device.Pwm", "PwmChannel", "Create", &["System.Int32", "System.Int32", "System.Int32", "System.Double"]),
];

pub struct Package<'a> {
    pub file: &'a [u8],
    /// Before version 4, a driver also numbers pins by their place on the header.
    pub has_numbering_schemes: bool,
    factories: Vec<MethodDef>,
}

fn methods_named(assembly: &Assembly<'_>, namespace: &str, class: &str, name: &str) -> Result<Vec<MethodDef>> {
    let Some(class) = assembly.ids::<TypeDef>().find(|&ty| assembly.type_is(ty.into(), namespace, class)) else {
        return Ok(Vec::new());
    };
    let is_named = |&method: &MethodDef| assembly.row(method).is_ok_and(|row| row.holds(MethodDef::name, name));
    Ok(assembly.methods_of(class)?.filter(is_named).collect())
}

impl<'a> Package<'a> {
    /// Gives nothing for a version that lacks one of the methods.
    pub fn open(file: &'a [u8]) -> Option<Self> {
        let assembly = Assembly::parse(file).ok()?;
        let find = |&(namespace, class, name, parameters): &(_, _, _, &[&str])| {
            let fits = |ty: MethodType| !ty.header.has_this() && ty.parameters == parameters;
            let methods = methods_named(&assembly, namespace, class, name).ok()?;
            methods.into_iter().find(|&method| MethodType::of(&assembly, method).is_ok_and(fits))
        };
        let converters =
            methods_named(&assembly, PACKAGE, "GpioDriver", "ConvertPinNumberToLogicalNumberingScheme").ok()?;
        let factories = FACTORIES.iter().map(find).collect::<Option<_>>()?;
        Some(Self { file, has_numbering_schemes: !converters.is_empty(), factories })
    }

    /// Its bindings, as an image holds them.
    pub fn bindings(&self, overlay: &[u8]) -> Result<Vec<u8>> {
        let (overlay, mut pairs) = (Assembly::parse(overlay)?, Vec::new());
        for (factory, (_, class, ..)) in self.factories.iter().zip(FACTORIES) {
            let replacements = methods_named(&overlay, "Cilica", "IotFactories", class)?;
            pairs.push([factory.0, replacements.first().expect("the overlay has each method").0]);
        }
        pairs.sort();
        Ok(pairs.into_iter().flatten().flat_map(u32::to_le_bytes).collect())
    }
}
