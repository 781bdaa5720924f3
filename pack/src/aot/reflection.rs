//! The calls by which a program reaches methods that its code does not name.

use cilica_types::Method;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reflection {
    Instantiates,
    Invokes,
    /// As `Invokes`, and through the stubs of static and open delegates too.
    BindsDelegates,
    /// As the core library does, of the program's own members.
    MakesAttributes,
    /// Of any type.
    AsksForAttributes,
    LoadsCode,
    /// Turns delegates of any type into function pointers, or back.
    MarshalsDelegates,
}

impl Reflection {
    /// The core library and the overlay make these calls only to implement each other.
    pub fn of(caller: Method, callee: Method) -> Option<Self> {
        if callee.name == "CreateCustomAttributeInstance" && callee.module.is_core_library() {
            return Some(Self::MakesAttributes);
        } else if callee.name == "UnmanagedInvoker" && callee.module.is_overlay() {
            return Some(Self::MarshalsDelegates);
        } else if !callee.module.is_core_library() || caller.module.is_core_library() || caller.module.is_overlay() {
            return None;
        }
        Some(match (callee.owner.definition()?.name, callee.name) {
            (_, "MakeGenericType" | "MakeGenericMethod") => Self::Instantiates,
            ("MethodBase" | "ConstructorInfo" | "MethodInvoker" | "ConstructorInvoker", "Invoke")
            | ("PropertyInfo", "GetValue" | "SetValue")
            | ("EventInfo", "AddEventHandler" | "RemoveEventHandler")
            | ("Type", "InvokeMember") => Self::Invokes,
            ("Delegate" | "MethodInfo", "CreateDelegate") => Self::BindsDelegates,
            ("Activator" | "Assembly", "CreateInstance") if callee.arguments.is_empty() => Self::Invokes,
            (_, "GetCustomAttribute" | "GetCustomAttributes") => Self::AsksForAttributes,
            ("Assembly", "Load") | ("AssemblyLoadContext", "LoadFromStream") => Self::LoadsCode,
            _ => return None,
        })
    }

    /// What a warning says of the call, if it leaves a gap.
    pub fn gap(self) -> Option<&'static str> {
        match self {
            Self::Instantiates => Some("makes instantiations that cannot be known ahead of time"),
            Self::Invokes | Self::BindsDelegates => {
                Some("may call any method, and only the main assembly's are all compiled")
            }
            Self::LoadsCode => Some("may load code that is not compiled"),
            Self::MakesAttributes | Self::AsksForAttributes | Self::MarshalsDelegates => None,
        }
    }
}
