//! The runtime's functions, which the overlay calls as the methods of `Cilica.Native`.
//!
//! A native takes at most eight scalars and returns one.

use crate::declaration::functions;
use crate::enums::{self, ArrayMethod, HandleKind, OutputStream, Region};
use crate::types::*;

functions! {
    // The console, clocks, entropy and the program's configuration.
    /// Writes as UTF-8.
    fn WriteText(stream: OutputStream, text: Chars, end_line: bool);
    fn WriteBytes(stream: OutputStream, bytes: Bytes);
    /// Waits for input, and gives 0 at its end.
    fn ReadBytes(buffer: WritableBytes) -> i32;
    /// Ends the program at once: no handler runs.
    fn Exit(status: i32);
    fn MonotonicNanoseconds() -> i64;
    /// Since 1970, or negative if the machine does not know the date.
    fn UtcNanoseconds() -> i64;
    /// What the program's threads have used, or negative if the machine keeps no count.
    fn CpuNanoseconds() -> i64;
    fn JitFigure(which: enums::JitFigure, is_of_this_thread: bool) -> i64;
    fn FillRandom(buffer: WritablePinnedBytes);
    /// The image's section of properties, which may be empty.
    fn Configuration(length: OutInt) -> *const u8;
    /// Whether the host defines this library of host functions.
    fn HasLibrary(name: String) -> bool;

    // The elementary functions.
    fn Acos(x: f64) -> f64;
    fn Acosh(x: f64) -> f64;
    fn Asin(x: f64) -> f64;
    fn Asinh(x: f64) -> f64;
    fn Atan(x: f64) -> f64;
    fn Atanh(x: f64) -> f64;
    fn Cbrt(x: f64) -> f64;
    fn Cos(x: f64) -> f64;
    fn Cosh(x: f64) -> f64;
    fn Exp(x: f64) -> f64;
    fn Log(x: f64) -> f64;
    fn Log2(x: f64) -> f64;
    fn Log10(x: f64) -> f64;
    fn Sin(x: f64) -> f64;
    fn Sinh(x: f64) -> f64;
    fn Tan(x: f64) -> f64;
    fn Tanh(x: f64) -> f64;
    fn Atan2(y: f64, x: f64) -> f64;
    fn Pow(x: f64, y: f64) -> f64;

    // Type descriptors. Lists are read by index until a null.
    /// The answers to common questions, in the word that `layout` describes.
    fn TypeFacts(ty: Type) -> isize;
    fn TypeObject(ty: Type) -> RuntimeType;
    /// The module of the definition or generic parameter, which an element type's array or pointer shares.
    fn TypeModule(ty: Type) -> i32;
    fn TypeToken(ty: Type) -> i32;
    fn BaseType(ty: Type) -> Option<RuntimeType>;
    /// A generic argument; a function pointer's result and then its parameters; or an element type.
    fn TypePart(ty: Type, index: i32) -> Option<RuntimeType>;
    fn TypeInterface(ty: Type, index: i32) -> Option<RuntimeType>;
    fn IsAssignable(from: Type, to: Type) -> bool;
    /// An array, pointer or reference type over one part, or a function pointer type over several.
    fn ComposeType(form: ElementType, rank_or_unmanaged: i32, parts: RuntimeTypes) -> RuntimeType;
    /// The generic type that `ty` is an instance of, applied to other arguments.
    fn InstantiateType(ty: Type, arguments: RuntimeTypes) -> RuntimeType;
    /// The type of a TypeDef, TypeRef, TypeSpec or GenericParam row.
    fn ResolveType(
        module: i32, token: i32, type_arguments: Option<RuntimeTypes>, method_arguments: Option<RuntimeTypes>,
    ) -> RuntimeType;
    /// Throws if .NET would not load the type.
    fn ValidateType(ty: Type);
    /// The first generic parameter of a TypeDef or a method that refuses its argument, or -1.
    fn ViolatedConstraint(
        module: i32, token: i32, type_arguments: RuntimeTypes, method_arguments: Option<RuntimeTypes>,
    ) -> i32;
    /// Runs the static constructor, if it has not run.
    fn InitializeType(ty: Type);

    // Method and field descriptors.
    /// The type's own method or field with this token.
    fn MemberOf(ty: Type, token: i32) -> Member;
    /// The method, or with `is_field` the field, that a token refers to.
    fn ResolveMember(
        module: i32, token: i32, is_field: bool, type_arguments: Option<RuntimeTypes>,
        method_arguments: Option<RuntimeTypes>,
    ) -> Member;
    /// The method that an unboxing stub stands for, and any other method itself.
    fn DeclaredMethod(method: Method) -> Method;
    fn MethodOwner(method: Method) -> RuntimeType;
    /// Nil for a method that the runtime wrote.
    fn MethodToken(method: Method) -> i32;
    fn MethodArgument(method: Method, index: i32) -> Option<RuntimeType>;
    fn ArrayMethodKind(method: Method) -> ArrayMethod;
    fn ArrayMethodOf(array_type: Type, kind: ArrayMethod) -> Method;
    fn InstantiateMethod(method: Method, arguments: RuntimeTypes) -> Method;
    /// What a virtual call reaches on the object.
    fn FindImplementation(target: Object, method: Method) -> Method;
    /// What the type's interface map has for the method, or 0.
    fn MappedMethod(ty: Type, method: Method) -> Option<Method>;
    /// Each argument, `this` included, is the address of its value.
    fn Call(method: Method, arguments: *const *const u8, result: *mut u64);
    /// Fills in a delegate as its constructor does.
    fn BindDelegate(delegate_object: Delegate, target: Option<Object>, method: Method);
    /// The method that invokes each entry of a delegate's list.
    fn MulticastInvoker(delegate_type: Type) -> Method;
    /// The method that boxes a delegate's arguments and calls its target, a function over them.
    fn BoxingInvoker(delegate_type: Type) -> Method;
    /// The method that calls the unmanaged function pointer that a delegate was made from.
    fn UnmanagedInvoker(delegate_type: Type) -> Method;
    fn FieldOwner(field: Field) -> RuntimeType;
    fn FieldToken(field: Field) -> i32;
    fn FieldType(field: Field) -> RuntimeType;
    /// From the start of an instance's fields.
    fn FieldOffset(field: Field) -> i32;
    /// Where a static field is, for this thread. The static constructor does not run.
    fn StaticAddress(field: Field) -> *const u8;

    // The tables and heaps of the image's modules and then the plug-ins', which are numbered from 0.
    fn ModuleCount() -> i32;
    fn MainModule() -> i32;
    /// The module of the assembly with this simple name, or -1.
    fn FindModule(name: String) -> i32;
    /// Adds a plug-in, and gives its module.
    fn LoadModule(bytes: Bytes, symbols: Bytes) -> i32;
    /// The top-level type with this name, through any forwarders.
    fn FindType(module: i32, namespace: String, name: String) -> Option<RuntimeType>;
    fn InitializeModule(module: i32);
    fn EntryPoint(module: i32) -> i32;
    fn RowCount(module: i32, table: Table) -> i32;
    /// A token if the column points at rows, and otherwise the number or heap offset in the cell.
    fn Cell(module: i32, token: i32, column: i32) -> i32;
    /// The first row past `after` whose cell points at `target`, or 0. In an emitted module, a negative column asks for
    /// the rows that `target` is the parent of.
    fn FindRow(module: i32, after: i32, column: i32, target: i32) -> i32;
    /// The row of `table` whose list holds `member`.
    fn ListOwner(module: i32, table: Table, column: i32, member: i32) -> i32;
    fn ModuleBytes(module: i32, region: Region, offset: i32, length: OutInt) -> *const u8;

    // Code that is made or loaded at run time. A null loader is the permanent one.
    /// Lowering folds this and the next, unless it is compiling ahead of time for a runtime that may have either answer.
    fn HasDynamicCode() -> bool;
    fn CompilesDynamicCode() -> bool;
    fn NewLoader() -> Loader;
    /// The collectible loader in whose memory a descriptor lies.
    fn LoaderOf(descriptor: isize) -> Option<Loader>;
    fn LoaderOfModule(module: i32) -> Option<Loader>;
    /// The lowest number of a collectible module that is at least this, or -1.
    fn CollectibleModuleFrom(module: i32) -> i32;
    /// As `LoadModule`, for an assembly that no name leads to, and whose references `Hooks.ResolveRow` binds.
    fn LoadModuleInContext(loader: Option<Loader>, bytes: Bytes, symbols: Bytes) -> i32;
    /// Says which module an AssemblyRef stands for, or with -1 that there is none.
    fn BindReference(module: i32, token: i32, target: i32);
    /// The loader is new, and the signature is the result and then the parameters.
    fn NewDynamicMethod(loader: Loader, module: i32, name: String, signature: RuntimeTypes) -> Method;
    /// False for the stubs that the runtime writes for one.
    fn IsDynamicMethod(method: Method) -> bool;
    /// `body` is as in a file. `words` are the number of locals, the type of each and whether it is pinned, and then
    /// each token from 0 on, as `TokenKind` describes. `texts` are the string literals, one after another.
    fn DefineDynamicBody(method: Method, body: Bytes, words: Words, texts: String);
    /// Throws if the IL is invalid.
    fn LowerMethod(method: Method);
    /// A module with no rows.
    fn NewModule(loader: Option<Loader>, name: String) -> i32;
    /// Gives what stands for the bytes as an offset into any heap, or as an RVA.
    fn AddItem(module: i32, bytes: Bytes, is_writable: bool) -> i32;
    /// The cells are as `Cell` gives them. The parent owns the list that the row is in, or is what its key points at.
    fn AddRow(module: i32, table: Table, parent: i32, cells: Ints) -> i32;
    fn SetCell(module: i32, token: i32, column: i32, value: i32);
    /// From now on the emitted type can be loaded.
    fn CompleteType(module: i32, token: i32);

    // Objects and the collector.
    /// A zeroed instance or box. No constructor runs, not even the static one.
    fn NewObject(ty: Type) -> Object;
    /// An array of any rank. The lower bounds may be null.
    fn NewArray(ty: Type, lengths: *const i32, lower_bounds: *const i32) -> Array;
    fn Clone(original: Object) -> Object;
    fn DecodeUtf8(text: PinnedBytes) -> String;
    /// The literal with this text. If there is none: null, or with `add` a new one.
    fn Intern(text: String, add: bool) -> Option<String>;
    fn MoveBytes(destination: RefByte, source: RefByte, size: usize);
    fn ZeroBytes(destination: RefByte, size: usize);
    /// Moves whole words, any of which may be a reference.
    fn MoveReferences(destination: RefByte, source: RefByte, size: usize);
    /// Makes a full collection. One that compacts stops the other threads throughout.
    fn Collect(compacts: bool);
    /// Collects, and gives the host every page that is then unused.
    fn ShrinkHeap();
    fn IsOld(value: Object) -> bool;
    fn HeapFigure(which: enums::HeapFigure) -> i64;
    /// Writes a 64-bit word for each `CollectionFigure` of the last collection of this kind.
    fn DescribeCollection(kind: enums::CollectionKind, figures: WritableBytes);
    /// Gives false during a region without collections.
    fn SetLatencyMode(mode: enums::LatencyMode) -> bool;
    fn StartNoGcRegion(bytes: usize, may_collect: bool) -> enums::NoGcStart;
    fn EndNoGcRegion() -> enums::NoGcEnd;
    /// Keeps an object where it is for the rest of its life.
    fn Pin(value: Object);
    fn IdentityHash(value: Object) -> i32;
    /// A slot that holds the target in its first word and, for a dependent handle, the dependent in its second.
    fn NewHandle(kind: HandleKind, target: Option<Object>, dependent: Option<Object>) -> Handle;
    /// Clears a weak handle if the collection under way has found its target dead.
    fn SettleHandle(handle: Option<Handle>);
    /// Sets the target if it is the expected one, and gives what it was.
    fn ExchangeTarget(handle: Option<Handle>, value: Option<Object>, expected: Option<Object>) -> Option<Object>;
    fn FreeHandle(handle: Option<Handle>);
    fn SetFinalizable(value: Object, finalizable: bool);
    /// An unreachable object whose finalizer has yet to run.
    fn NextToFinalize() -> Option<Object>;

    // Threads. Every lock and wait is built from Park and Unpark.
    /// Runs `Hooks.RunThread` with `word` on a new thread, and gives the platform's id for that.
    fn StartThread(stack_size: i32, priority: i32, word: isize) -> u64;
    fn HasThreads() -> bool;
    fn CurrentThread() -> u64;
    fn SetPriority(thread: u64, priority: i32);
    /// Waits until the signal is not 0, or gives false at the deadline. A negative deadline never comes.
    fn Park(signal: Signal, deadline: i64) -> bool;
    fn Unpark(thread: u64);
    fn YieldCore();
    /// Spins for that many turns, with no poll.
    fn Pause(turns: i32) -> i32;
    fn CoreCount() -> i32;
    fn CurrentCore() -> i32;
    /// Has every thread pass a full memory barrier.
    fn SynchronizeCores();
    /// Has the finalizer thread call `Hooks.RunFinalizers`, or gives false if there can be no such thread.
    fn WakeFinalizer() -> bool;

    // Stack traces. A trace is an array of pairs: a method and an IL offset.
    /// `Type.Method(parameters)`, as a stack trace shows it.
    fn DescribeFrame(method: Method, il_offset: i32) -> String;
    /// The source file and line, if the image has the method's symbols.
    fn LocateSource(method: Method, il_offset: i32, line: OutInt) -> Option<String>;
    /// From now on, each throw calls `Hooks.FirstChance`.
    fn ReportFirstChances();
    /// The calling thread's frames, innermost first.
    fn CurrentTrace() -> Trace;
    /// Whether the calling thread may go this much deeper. If so, its stack has the memory.
    fn HasStackRoom(bytes: i32) -> bool;
    fn IsDebuggerAttached() -> bool;
    /// Stops in the debugger, if there is one: for an exception that nothing handles, or else for `Debugger.Break`.
    fn StopInDebugger(unhandled: Option<Exception>);
}
