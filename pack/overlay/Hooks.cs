namespace Cilica;

/// <summary>
/// What the runtime and lowered code call. The crate <c>cilica-interface</c> declares and describes these methods.
/// </summary>
static unsafe partial class Hooks
{
    public static partial int RunMain(nint method, EntryShape shape, string[] args)
    {
        Process.Arguments = args;
        try
        {
            switch (shape)
            {
                case 0: ((delegate*<void>)method)(); break;
                case EntryShape.TakesArguments: ((delegate*<string[], void>)method)(args); break;
                case EntryShape.ReturnsStatus: Process.ExitCode = ((delegate*<int>)method)(); break;
                default: Process.ExitCode = ((delegate*<string[], int>)method)(args); break;
            }
            if (Process.HasThreadObjects) ThreadOverrides.EndMain();
            return Process.Finish();
        }
        // A filter, so that the program ends before any finally clause runs, as it does on .NET.
        catch (Exception error) when (Process.AbortUnhandled(error))
        {
            throw;
        }
    }

    public static partial void RunThread(nint handle) => ThreadOverrides.Run(handle);

    public static partial void RunFinalizers() => Finalizers.RunRound();

    public static partial Exception CreateFault(Fault kind, string? detail) => kind switch
    {
        Fault.NullReference => new NullReferenceException(detail),
        Fault.IndexOutOfRange => new IndexOutOfRangeException(detail),
        Fault.DivideByZero => new DivideByZeroException(detail),
        Fault.Overflow => new OverflowException(detail),
        Fault.Arithmetic => new ArithmeticException(detail),
        Fault.InvalidCast => new InvalidCastException(detail),
        Fault.ArrayTypeMismatch => new ArrayTypeMismatchException(detail),
        Fault.OutOfMemory =>
            new OutOfMemoryException(detail ?? "Exception of type 'System.OutOfMemoryException' was thrown."),
        _ => CreateRareFault((Fault)kind, detail),
    };

    // Apart from the common ones, so that a program loads these classes only if it meets one of them.
    static Exception CreateRareFault(Fault kind, string? detail) => kind switch
    {
        Fault.InvalidProgram => new InvalidProgramException(detail),
        Fault.TypeLoad => new TypeLoadException(detail),
        Fault.MissingMethod => new MissingMethodException(detail),
        Fault.MissingField => new MissingFieldException(detail),
        Fault.BadImageFormat => new BadImageFormatException(detail),
        Fault.FileNotFound => new System.IO.FileNotFoundException(detail),
        Fault.PlatformNotSupported => Unsupported.FromRuntime(detail),
        Fault.EntryPointNotFound => new EntryPointNotFoundException(detail),
        Fault.AmbiguousImplementation => new System.Runtime.AmbiguousImplementationException(detail),
        Fault.Argument => new ArgumentException(detail),
        Fault.DllNotFound => new DllNotFoundException(detail),
        Fault.MarshalDirective => new System.Runtime.InteropServices.MarshalDirectiveException(detail),
        Fault.InvalidOperation => new InvalidOperationException(detail),
        Fault.NotSupported => new NotSupportedException(detail),
        Fault.AmbiguousMatch => new AmbiguousMatchException(detail),
        _ => new System.Diagnostics.UnreachableException($"The runtime raised the unknown fault {(int)kind}."),
    };

    public static partial Exception WrapTypeInitializer(string typeName, Exception inner) =>
        new TypeInitializationException(typeName, inner);

    public static partial object WrapThrown(object thrown) => thrown as Exception ?? new RuntimeWrappedException(thrown);

    /// <summary>What catch clauses see in an assembly that does not ask for thrown objects to be wrapped.</summary>
    public static partial object UnwrapThrown(object caught) =>
        caught is RuntimeWrappedException wrapper ? wrapper.WrappedException : caught;

    public static partial void FirstChance(Exception error) =>
        FirstChanceOverrides.Handlers?.Invoke(AppDomain.CurrentDomain, new(error));

    public static partial string? DescribeException(Exception error, ExceptionPart part) => part switch
    {
        ExceptionPart.Message => error.Message,
        ExceptionPart.InnerExceptions => DescribeInner(error.InnerException),
        _ => error.StackTrace,
    };

    static string? DescribeInner(Exception? inner) => inner is null ? null
        : " ---> " + inner.GetType().ToString() + ": " + inner.Message
            + (inner.InnerException is { } next ? "\n" + DescribeInner(next) : null);

    public static partial object? BoxNullable<T>(T? value) where T : struct => value.hasValue ? (object)value.value : null;

    public static partial T? UnboxNullable<T>(object? boxed) where T : struct => boxed switch
    {
        null => default(T?),
        // Unlike plain unboxing, this does not take an enum for its underlying type.
        T value => new T?(value),
        _ => throw new InvalidCastException(
            $"Unable to cast object of type '{boxed.GetType()}' to type '{typeof(T?)}'."),
    };

    /// <summary><c>new T()</c>, for a type with a public constructor without parameters.</summary>
    public static partial T Construct<T>()
    {
        try { return Intrinsics.New<T>(); }
        catch (Exception error) { throw new TargetInvocationException(error); }
    }

    /// <summary>
    /// The constructor of an array class. Its arguments are lengths, or pairs of lower bound and length.
    /// </summary>
    public static partial Array NewArray(RuntimeType arrayType, int count, int* arguments) =>
        Arrays.Construct(arrayType, new(arguments, count));

    /// <summary>The constructor of a delegate class.</summary>
    public static partial void BindDelegate(Delegate self, object? target, nint method) => Delegates.Bind(self, target, method);

    public static partial RuntimeMethodHandle MethodHandle(nint method) =>
        new(new RuntimeMethodInfoStub(new RuntimeMethodHandleInternal(method), null!));

    public static partial RuntimeFieldHandle FieldHandle(nint field) =>
        new(new RuntimeFieldInfoStub(new RuntimeFieldHandleInternal(field), null!));
}
