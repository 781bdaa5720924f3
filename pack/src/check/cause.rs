//! The methods that cannot run on Cilica.

use std::fmt;

use cilica_lower::{Call, Code, Op, Target};
use cilica_metadata::cil::{Instruction, Opcode};
use cilica_metadata::{Assembly, Handle, Token};
use cilica_types::{Fault, Known, Method, Role};

use crate::names::full_name;
use crate::reach::{Node, Place, has_code};

pub enum Cause {
    NativeLibrary(String),
    HostFunction(String),
    CoreClr,
    Refusal,
    Varargs,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NativeLibrary(name) => write!(f, "needs the native library {name}"),
            Self::HostFunction(name) => write!(f, "needs a host that supplies the function {name}"),
            Self::CoreClr => f.write_str("needs CoreCLR"),
            Self::Refusal => f.write_str("throws PlatformNotSupportedException"),
            Self::Varargs => f.write_str("takes variable arguments"),
        }
    }
}

/// A call in the user's code that lowering has replaced with a throw.
pub struct RefusedCall {
    pub place: Place,
    pub api: String,
    pub cause: Cause,
}

fn is_refusal(op: &Op) -> bool {
    matches!(op, Op::Fail(error) if error.fault() == Fault::PlatformNotSupported)
}

/// The kernel supplies what the devices library imports, and the user's own imports are left.
pub fn of_import(method: Method) -> Option<Cause> {
    let import = method.module.assembly.import_of(method.row).filter(|_| method.module.packed.is_user())?;
    Some(Cause::HostFunction(import.name().ok()?.to_owned()))
}

/// Why a method of the library can only throw.
pub fn of_code(code: &Code) -> Option<Cause> {
    let method = code.method;
    // Lowering redirects a string's constructors at each call, and stock .NET refuses `BeginInvoke` too.
    let is_no_gap = method.owner.is(Known::String) && method.name == ".ctor" || method.owner.is_delegate();
    if method.module.packed.is_user() || method.role != Role::Declared || is_no_gap {
        return None;
    }
    let (module, row) = method.source().ok()?;
    let Some(body) = module.assembly.body(row).ok()? else {
        let library =
            module.assembly.import_of(row).and_then(|import| module.assembly.row(import.scope()).ok()?.name().ok());
        return code.ops.iter().any(is_refusal).then(|| match library {
            None | Some("QCall") => Cause::CoreClr,
            Some(library) => Cause::NativeLibrary(library.to_owned()),
        });
    };
    // Without an override or a folded switch, a library method that refuses does so on stock .NET as well.
    (always_refuses(code, 1) && (module.is_overlay() || has_condition(body.code))).then_some(Cause::Refusal)
}

fn has_condition(il: &[u8]) -> bool {
    let mut instructions =
        std::iter::successors(Instruction::decode(il, 0).ok(), |last| Instruction::decode(il, last.next).ok());
    instructions.any(|it| it.is_jump && !matches!(it.opcode, Opcode::Br | Opcode::Leave))
}

/// Whether the one path through the code makes the exception, itself or through `depth` throw helpers.
fn always_refuses(code: &Code, depth: u32) -> bool {
    let refuses = |op: &Op| match *op {
        Op::New { ty, .. } => ty.definition().is_some_and(|class| class.name == "PlatformNotSupportedException"),
        Op::Call(&Call { target: Target::Direct(callee), .. }) if depth > 0 && has_code(callee) => {
            cilica_lower::lower(callee).is_ok_and(|code| always_refuses(code, depth - 1))
        }
        _ => false,
    };
    let chooses = |op: &Op| matches!(op, Op::Branch { .. } | Op::BranchZero { .. } | Op::Switch { .. });
    !code.ops.iter().any(chooses) && code.ops.iter().any(refuses)
}

pub fn refused_calls(code: &Code) -> impl Iterator<Item = RefusedCall> {
    let method = code.method;
    let places =
        code.ops.iter().zip(code.positions()).filter(move |(op, _)| is_refusal(op) && method.module.packed.is_user());
    places.filter_map(move |(_, position)| {
        let assembly = &method.module.assembly;
        let instruction = Instruction::decode(assembly.body(method.row).ok()??.code, position.il_offset).ok()?;
        let (api, is_vararg) = describe_callee(assembly, instruction.token())?;
        let place = Place { node: Node::Method(method), il_offset: position.il_offset };
        Some(RefusedCall { place, api, cause: if is_vararg { Cause::Varargs } else { Cause::Refusal } })
    })
}

/// Its name, and whether it takes variable arguments. Such a method has no descriptor to ask.
fn describe_callee(assembly: &Assembly<'_>, token: Token) -> Option<(String, bool)> {
    let (owner, name, signature) = match token.handle() {
        Handle::MethodSpec(spec) => return describe_callee(assembly, assembly.row(spec).ok()?.method().ok()?),
        Handle::MethodDef(id) => {
            let row = assembly.row(id).ok()?;
            (assembly.method_owner(id).ok()?.into(), row.name(), row.signature())
        }
        Handle::MemberRef(id) => match (assembly.row(id).ok()?, assembly.row(id).ok()?.parent().ok()?) {
            (_, parent) if matches!(parent.handle(), Handle::MethodDef(_)) => return describe_callee(assembly, parent),
            (row, parent) => (parent, row.name(), row.signature()),
        },
        _ => return None,
    };
    let is_vararg = signature.ok()?.method_header().ok()?.is_vararg();
    Some((format!("{}.{}", full_name(assembly, owner).ok()?, name.ok()?), is_vararg))
}
