//! The overlay's methods that the runtime and lowered code call, which are those of `Cilica.Hooks`.

use crate::declaration::functions;
use crate::enums::{EntryShape, ExceptionPart, Fault};
use crate::types::*;

functions! {
    /// The whole life of the main thread. Gives the program's status.
    fn RunMain(method: Method, shape: EntryShape, args: Strings) -> i32;
    /// The whole life of a thread, with the word that `StartThread` was given.
    fn RunThread(handle: isize);
    /// Runs the finalizers that are due.
    fn RunFinalizers();
    /// A null `detail` gives the exception's default message.
    fn CreateFault(kind: Fault, detail: Option<String>) -> Exception;
    fn WrapTypeInitializer(type_name: String, inner: Exception) -> Exception;
    /// What catch clauses see when IL throws an object that is no exception.
    fn WrapThrown(thrown: Object) -> Object;
    /// Called before the search for a handler, once the program has asked for that.
    fn FirstChance(error: Exception);
    fn DescribeException(error: Exception, part: ExceptionPart) -> Option<String>;
    /// Binds an AssemblyRef, or has an emitted TypeDef created. Gives whether loading is worth another try.
    fn ResolveRow(module: i32, token: i32) -> bool;
    /// Calls `DefineDynamicBody`.
    fn ResolveBody(method: Method);
}

/// The hooks that only dynamic code needs, and that are therefore not compiled ahead of time.
pub const DYNAMIC_CODE_HOOKS: &[&str] = &["ResolveRow", "ResolveBody"];

macro_rules! lowered_hooks {
    ($($name:ident = $signature:literal;)*) => {
        /// The hooks that lowering emits calls to. It checks their arguments as it does those of any call.
        #[derive(Clone, Copy)]
        pub enum LoweredHook { $($name),* }

        impl LoweredHook {
            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$(stringify!($name)),*];
                NAMES[self as usize]
            }
        }

        /// In C#, since several are generic.
        pub const LOWERED_SIGNATURES: &[&str] = &[$($signature),*];
    };
}

lowered_hooks! {
    UnwrapThrown = "object UnwrapThrown(object caught)";
    BoxNullable = "object? BoxNullable<T>(T? value) where T : struct";
    UnboxNullable = "T? UnboxNullable<T>(object? boxed) where T : struct";
    Construct = "T Construct<T>()";
    NewArray = "Array NewArray(RuntimeType arrayType, int count, int* arguments)";
    BindDelegate = "void BindDelegate(Delegate self, object? target, nint method)";
    MethodHandle = "RuntimeMethodHandle MethodHandle(nint method)";
    FieldHandle = "RuntimeFieldHandle FieldHandle(nint field)";
    CallUnconverted = "T CallUnconverted<T>(nint pointer, void** arguments)";
    CallMarshalled = "T CallMarshalled<T>(nint pointer, void** arguments, nint* types, int count)";
    CallForDelegate = "T CallForDelegate<T>(Delegate self, void** arguments)";
    NewArguments = "BoxedCall NewArguments(int count)";
    PackValue = "BoxedCall PackValue<T>(BoxedCall call, T value, int index)";
    PackVariable = "BoxedCall PackVariable<T>(BoxedCall call, ref T variable, int index)";
    CallWithArguments = "BoxedCall CallWithArguments(BoxedCall call, Func<object?[], object?> handler)";
    UnpackVariable = "BoxedCall UnpackVariable<T>(BoxedCall call, ref T variable, int index)";
    UnpackResult = "T UnpackResult<T>(BoxedCall call)";
}

/// The methods of `Cilica.Intrinsics`, which lowering expands in place: what each does, and its signature.
pub const INTRINSICS: &[(&str, &str)] = &[
    ("The object's header, which points at its class. Throws on null.", "nint ClassOf(object value)"),
    ("The type object of the object's class. Throws on null.", "RuntimeType TypeOf(object value)"),
    ("A string of that many zeros.", "string NewString(int length)"),
    ("A new instance, from the constructor without parameters.", "T New<T>()"),
    ("In an override, the type whose method it replaces.", "RuntimeType TargetType()"),
    ("Throws, and adds to the exception's trace instead of starting a new one.", "void Rethrow(Exception exception)"),
];
