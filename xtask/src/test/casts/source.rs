//! A sample as a C# program, which prints one character for each object and target.

use super::generate::Sample;
use super::rules::{Definition, Hierarchy, Kind, Type, Variance};

pub const ALL_PASS: char = '1';
pub const ALL_FAIL: char = '0';
const HARNESS: &str = include_str!("harness.cs");

pub fn program(sample: &Sample) -> String {
    let hierarchy = &sample.hierarchy;
    let objects = sample.objects.iter().map(|ty| format!("        {},\n", hierarchy.creation(ty)));
    let checks = sample.targets.iter().map(|ty| {
        let check = if hierarchy.is_reference(ty) { "CheckReference" } else { "CheckValue" };
        format!("        {check}<{}>();\n", hierarchy.spell(ty))
    });
    let definitions = hierarchy.definitions[sample.predefined..].iter().map(|own| hierarchy.declaration(own));
    let [objects, checks, definitions]: [String; 3] = [objects.collect(), checks.collect(), definitions.collect()];
    format!(
        "{HARNESS}\nstatic partial class Program\n{{\n    static readonly object[] Objects =\n    [\n{objects}    ];\n\n    \
         static void Main()\n    {{\n{checks}    }}\n}}\n\n{definitions}"
    )
}

fn listed(opening: &str, items: impl Iterator<Item = String>, closing: &str) -> String {
    let items = items.collect::<Vec<_>>().join(", ");
    if items.is_empty() { items } else { format!("{opening}{items}{closing}") }
}

impl Hierarchy {
    pub fn spell(&self, ty: &Type) -> String {
        let (element, ranks) = self.split(ty);
        element + &ranks
    }

    /// C# writes the innermost element, and then the ranks from the outermost in.
    fn split(&self, ty: &Type) -> (String, String) {
        match ty {
            Type::Named(definition, arguments) => {
                let arguments = listed("<", arguments.iter().map(|argument| self.spell(argument)), ">");
                (self.definitions[*definition].name.clone() + &arguments, String::new())
            }
            Type::Array(element, rank) => {
                let (element, ranks) = self.split(element);
                (element, format!("[{}]{ranks}", ",".repeat(rank - 1)))
            }
            Type::Parameter(index) => (format!("T{index}"), String::new()),
        }
    }

    fn creation(&self, ty: &Type) -> String {
        match (ty, self.kind(ty)) {
            (Type::Array(..), _) => format!("new {} {{ }}", self.spell(ty)),
            (_, Kind::Delegate) => format!("new {}(Nothing)", self.spell(ty)),
            _ => format!("new {}()", self.spell(ty)),
        }
    }

    fn declaration(&self, Definition { name, kind, parameters, bases }: &Definition) -> String {
        let parameter = |(index, variance): (usize, &Variance)| match variance {
            Variance::None => format!("T{index}"),
            Variance::Out => format!("out T{index}"),
            Variance::In => format!("in T{index}"),
        };
        let name = name.clone() + &listed("<", parameters.iter().enumerate().map(parameter), ">");
        let bases = |implied| listed(" : ", bases.iter().skip(implied).map(|base| self.spell(base)), "");
        match kind {
            Kind::Interface => format!("interface {name}{};\n", bases(0)),
            Kind::Sealed => format!("sealed class {name}{};\n", bases(0)),
            Kind::Struct => format!("struct {name}{};\n", bases(1)),
            Kind::Delegate => format!("delegate void {name}();\n"),
            _ => format!("class {name}{};\n", bases(0)),
        }
    }
}
