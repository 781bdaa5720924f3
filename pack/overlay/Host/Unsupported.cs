// What is unsupported is found out deep inside the library, and is reported in the name of the API that the program
// called.

namespace Cilica;

static class Unsupported
{
    public static PlatformNotSupportedException Because(string? reason) => new(Describe(reason));

    /// <summary>
    /// The runtime's own refusals name their subject, except where a method of the library has no code or no service.
    /// </summary>
    public static PlatformNotSupportedException FromRuntime(string? message)
    {
        // An import has no frame, so the trace cannot show that one was called.
        if (message?.StartsWith("It needs the service ", StringComparison.Ordinal) == true) return Because(message);
        nint[] trace = Native.CurrentTrace();
        int index = 0;
        while (index < trace.Length && Traces.IsPlumbing(trace[index])) index += 2;
        bool isLibrarys = index < trace.Length && !IsUsers(trace[index]) && !Members.IsDynamic(trace[index]);
        return isLibrarys && Members.MethodRow(trace[index])[Column.MethodRva] == 0 ? Because(message) : new(message);
    }

    static string Describe(string? reason) =>
        CalledApi() is not 0 and var api
            ? NameOf(api) + " is not supported on this platform. " + reason
            : reason ?? "";

    /// <summary>
    /// The library's outermost method below the program's innermost. Work that the library does on a thread of its own
    /// has no frame of the program's, and goes by its outermost public method.
    /// </summary>
    static nint CalledApi()
    {
        nint[] trace = Native.CurrentTrace();
        nint outermost = 0, outermostPublic = 0;
        for (int index = 0; index < trace.Length; index += 2)
        {
            nint method = trace[index];
            if (Traces.IsPlumbing(method)) continue;
            if (IsUsers(method)) return outermost;
            if (Members.IsDynamic(method) || outermost != 0 && OnlyPassesCallsOn(Native.MethodOwner(method))) continue;
            outermost = method;
            if (Members.IsPublic(method) && IsPublic(Native.MethodOwner(method))) outermostPublic = method;
        }
        return outermostPublic != 0 ? outermostPublic : outermost;
    }

    /// <summary>The user's assemblies come last in the image, the main one first, and plug-ins follow.</summary>
    static bool IsUsers(nint method) => Members.MethodRow(method).Module >= Native.MainModule();

    static bool IsPublic(RuntimeType type) =>
        (type.Definition()[Column.TypeFlags] & (int)TypeAttributes.VisibilityMask) == (int)TypeAttributes.Public;

    /// <summary>
    /// Those that run a delegate or a reflected method which they were given, as in <c>paths.Select(File.OpenRead)</c>.
    /// </summary>
    static bool OnlyPassesCallsOn(RuntimeType type)
    {
        Row row = type.Definition();
        while (!row.Enclosing.IsNil) row = row.Enclosing;
        return row.Text(Column.TypeNamespace)
                is "System.Collections.Concurrent" or "System.Collections.Generic" or "System.Linq"
                or "System.Linq.Expressions.Interpreter" or "System.Linq.Parallel" or "System.Runtime.CompilerServices"
                or "System.Threading.Tasks"
            || row.Text(Column.TypeName)
                is "Activator" or "Array" or "ConstructorInfo" or "Delegate" or "ExecutionContext" or "Lazy`1"
                or "LazyInitializer" or "MethodBase" or "MethodBaseInvoker" or "PropertyInfo"
                or "RuntimeConstructorInfo" or "RuntimeMethodInfo" or "RuntimePropertyInfo" or "RuntimeType" or "Thread";
    }

    static string NameOf(nint method)
    {
        // A call to an internal class's override was made through its public base class.
        RuntimeType owner = Native.MethodOwner(method);
        MethodAttributes flags = Members.Flags(method);
        if (flags.HasFlag(MethodAttributes.Virtual))
            while (!IsPublic(owner) && owner.Parent() is { } parent && parent != typeof(object)) owner = parent;
        string type = owner.Typical().FullName!, name = Members.MethodRow(method).Text(Column.MethodName);
        return name switch
        {
            ".cctor" => type,
            ".ctor" => "The constructor of " + type,
            _ when flags.HasFlag(MethodAttributes.SpecialName) => type + "." + name[(name.IndexOf('_') + 1)..],
            _ => type + "." + name,
        };
    }
}

[Overrides(typeof(System.Reflection.Emit.AssemblyBuilder))]
static class DynamicCodeOverrides
{
    public static void ThrowDynamicCodeNotSupported() =>
        throw Unsupported.Because(SR.PlatformNotSupported_ReflectionEmit);
}
