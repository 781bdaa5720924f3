// Modules and their tokens. Each assembly of the image has one module, and the handle of both is its number.

using System.Runtime.InteropServices;
using System.Threading;

namespace Cilica;

static class Modules
{
    public const int CoreLibrary = 0, Overlay = 1;
    /// <summary>The row of <c>&lt;Module&gt;</c>.</summary>
    public const int GlobalType = 1;
    /// <summary>
    /// How deep the runtime lets types nest. Walks stop here, so a damaged table cannot make them loop.
    /// </summary>
    public const int MaxNesting = 64;

    /// <summary>The objects of as many modules as there were, and a page for those that were loaded later.</summary>
    sealed class Page(int first)
    {
        readonly RuntimeModule?[] modules = new RuntimeModule?[Math.Max(Native.ModuleCount() - first, first)];
        Page? next;

        public ref RuntimeModule? this[int number]
        {
            get
            {
                if (number - first < modules.Length) return ref modules[number - first];
                if (next is null) Interlocked.CompareExchange(ref next, new(first + modules.Length), null);
                return ref next[number];
            }
        }
    }

    static readonly Page loaded = new(0);

    /// <summary>Adds a plug-in: an assembly's file, or a program image.</summary>
    public static RuntimeAssembly Load(ReadOnlySpan<byte> bytes, ReadOnlySpan<byte> symbols)
    {
        int number = Native.LoadModule(
            ref MemoryMarshal.GetReference(bytes), bytes.Length, ref MemoryMarshal.GetReference(symbols), symbols.Length);
        return Get(number).m_runtimeAssembly;
    }

    /// <summary>Tells the program of an assembly that has been added, and runs its module initializer.</summary>
    public static RuntimeAssembly Start(RuntimeAssembly assembly)
    {
        System.Runtime.Loader.AssemblyLoadContext.OnAssemblyLoad(assembly);
        Native.InitializeModule((int)assembly.m_assembly);
        return assembly;
    }

    public static RuntimeModule Get(int number)
    {
        if (number >= Layout.FirstCollectibleModule && Native.HasDynamicCode())
            return Native.LoaderOfModule(number)!.Module(number);
        if (loaded[number] is { } known) return known;
        RuntimeModule module = Create(number);
        return Interlocked.CompareExchange(ref loaded[number], module, null) ?? module;
    }

    public static RuntimeModule Create(int number)
    {
        // Their constructors throw, since only the runtime may make these objects.
        var module = (RuntimeModule)Native.NewObject(((RuntimeType)typeof(RuntimeModule)).m_handle);
        module.m_runtimeAssembly = (RuntimeAssembly)Native.NewObject(((RuntimeType)typeof(RuntimeAssembly)).m_handle);
        module.m_pData = module.m_runtimeAssembly.m_assembly = number;
        return module;
    }

    /// <summary>All but <c>&lt;Module&gt;</c>.</summary>
    public static Rows Types(int module) =>
        Rows.Run(new(module, Table.TypeDef, 2), Native.RowCount(module, Table.TypeDef) - 1);
}

[Overrides(typeof(RuntimeModule))]
static class ModuleOverrides
{
    public static string get_ScopeName(RuntimeModule self) =>
        new Row((int)self.m_pData, Table.Module, 1).Text(Column.ModuleName);

    public static string GetFullyQualifiedName(RuntimeModule self) =>
        AssemblyState.Of(self.m_runtimeAssembly)?.Emitted is null ? self.ScopeName : "<In Memory Module>";

    public static RuntimeType[] GetDefinedTypes(RuntimeModule self)
    {
        Rows rows = Modules.Types((int)self.m_pData);
        var (types, loaded) = (new RuntimeType[rows.Count()], 0);
        List<Exception> failures = [];
        foreach (Row row in rows)
        {
            try
            {
                types[loaded] = row.ToType().Validated();
                loaded++;
            }
            catch (Exception error) when (error is not OutOfMemoryException)
            {
                failures.Add(error);
            }
        }
        if (failures.Count == 0) return types;
        throw new ReflectionTypeLoadException(types, failures.ToArray(),
            "Unable to load one or more of the requested types.");
    }
}

[Overrides(typeof(ModuleHandle))]
static unsafe class ModuleHandleOverrides
{
    public static int GetToken(RuntimeModule module) => new Row((int)module.m_pData, Table.Module, 1).Token;

    public static int GetMDStreamVersion(RuntimeModule module) => 0x20000;

    public static RuntimeType GetModuleType(RuntimeModule module) =>
        new Row((int)module.m_pData, Table.TypeDef, Modules.GlobalType).ToType();

    /// <summary>Only IL runs here, whatever else the file held.</summary>
    public static void GetPEKind(RuntimeModule module, out PortableExecutableKinds kind,
        out ImageFileMachine machine) =>
        (kind, machine) = (PortableExecutableKinds.ILOnly, ImageFileMachine.I386);

    public static void ResolveType(QCallModule module, int token, nint* types, int typeCount, nint* methods,
        int methodCount, ObjectHandleOnStack result)
    {
        var row = new Row((int)module._module, token);
        if (row.Table is not (Table.TypeDef or Table.TypeRef or Table.TypeSpec))
            throw new TypeLoadException($"The token 0x{token:x8} is not a type's.");
        result.Set(Native.ResolveType(row.Module, token, Context(types, typeCount), Context(methods, methodCount))
            .Validated());
    }

    public static RuntimeMethodHandleInternal ResolveMethod(QCallModule module, int token, nint* types, int typeCount,
        nint* methods, int methodCount) =>
        new(Member(new((int)module._module, token), false, Context(types, typeCount), Context(methods, methodCount)));

    public static void ResolveField(QCallModule module, int token, nint* types, int typeCount, nint* methods,
        int methodCount, ObjectHandleOnStack result)
    {
        nint field = Member(new((int)module._module, token), true, Context(types, typeCount),
            Context(methods, methodCount));
        // A constant has no handle. On this exception the library describes it from metadata.
        if ((RuntimeFieldHandle.GetAttributes(new(field)) & FieldAttributes.Literal) != 0)
            throw new MissingFieldException();
        result.Set(Hooks.FieldHandle(field).m_ptr);
    }

    /// <summary>A definition's token means the member as it is declared, whatever the arguments.</summary>
    static nint Member(Row row, bool isField, RuntimeType[]? typeArguments, RuntimeType[]? methodArguments) =>
        Native.ResolveMember(row.Module, row.Token, isField,
            row.Table is Table.Method or Table.Field ? null : typeArguments, methodArguments);

    /// <summary>Stores the result of a call that the library makes as a QCall.</summary>
    internal static void Set(this ObjectHandleOnStack result, object? value) =>
        Unsafe.AsRef<object?>(result._ptr) = value;

    static RuntimeType[]? Context(nint* handles, int count)
    {
        RuntimeType[]? types = count == 0 ? null : new RuntimeType[count];
        for (int i = 0; i < count; i++) types![i] = Native.TypeObject(handles[i]);
        return types;
    }
}
