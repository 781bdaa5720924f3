// AssemblyLoadContext: which assembly a name stands for, and the events that are raised to find out.

using System.IO;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Cilica;

/// <summary>What CoreCLR would keep for a context. The runtime itself holds the default one's assemblies.</summary>
sealed class LoadContext
{
    /// <summary>A context leaves this when it starts to unload. From then on only its assemblies keep it.</summary>
    static ConditionalWeakTable<AssemblyLoadContext, LoadContext>? table;

    readonly Dictionary<string, RuntimeAssembly> own = new(StringComparer.OrdinalIgnoreCase);
    /// <summary>What its overrides and events have answered, by the full name that they were asked for.</summary>
    readonly Dictionary<string, RuntimeAssembly> answers = new(StringComparer.OrdinalIgnoreCase);

    public readonly AssemblyLoadContext Public;
    public readonly Loader? Loader;

    LoadContext(AssemblyLoadContext context, bool isCollectible)
    {
        Public = context;
        if (isCollectible) (Loader = Native.NewLoader()).Owner = this;
    }

    /// <summary>Whether the program has made a context, so that it matters which assembly asks for a name.</summary>
    public static bool AnyExists => table is not null;

    public static LoadContext Default => DefaultContext.Instance;

    static class DefaultContext
    {
        public static readonly LoadContext Instance = new(AssemblyLoadContext.Default, isCollectible: false);
    }

    public static void Add(AssemblyLoadContext context, bool isCollectible)
    {
        if (table is null) System.Threading.Interlocked.CompareExchange(ref table, [], null);
        table.Add(context, new(context, isCollectible));
    }

    public static void Remove(AssemblyLoadContext context) => table!.Remove(context);

    /// <summary>Null for the default one.</summary>
    public static LoadContext? Of(AssemblyLoadContext context) =>
        context is DefaultAssemblyLoadContext ? null
        : table!.TryGetValue(context, out LoadContext? known) ? known
        : throw new InvalidOperationException(SR.AssemblyLoadContext_Verify_NotUnloading);

    /// <summary>A context holds one assembly of a name.</summary>
    public RuntimeAssembly Load(ReadOnlySpan<byte> bytes, ReadOnlySpan<byte> symbols, string? path)
    {
        RuntimeAssembly assembly;
        lock (own)
        {
            foreach (RuntimeAssembly known in own.Values)
                if (path is not null && AssemblyState.Of(known)!.Path == path) return known;
            assembly = Modules.Get(Native.LoadModuleInContext(Loader, ref MemoryMarshal.GetReference(bytes), bytes.Length,
                ref MemoryMarshal.GetReference(symbols), symbols.Length)).m_runtimeAssembly;
            AssemblyState state = AssemblyState.Attach(assembly, this);
            if (!own.TryAdd(assembly.GetSimpleName()!, assembly))
            {
                state.IsRefused = true;
                RuntimeAssembly first = own[assembly.GetSimpleName()!];
                if (first.ManifestModule.ModuleVersionId == assembly.ManifestModule.ModuleVersionId) return first;
                throw new FileLoadException(Describe(assembly.FullName!) + " Assembly with same name is already loaded",
                    assembly.FullName);
            }
            state.Path = path;
        }
        return Modules.Start(assembly);
    }

    /// <summary>Asks in .NET's order, and gives null if nobody knows the assembly.</summary>
    public RuntimeAssembly? Resolve(AssemblyName name, RuntimeAssembly? requester)
    {
        string fullName = RuntimeAssemblyOverrides.DisplayName(name);
        RuntimeAssembly? found;
        lock (own)
        {
            if (own.TryGetValue(name.Name ?? "", out found) && !(name.Version > found.GetVersion())) return found;
            if (answers.TryGetValue(fullName, out found)) return found;
        }
        try
        {
            found = Ask(name) ?? AssemblyLoadContext.OnAssemblyResolve(requester!, fullName);
            if (found is { IsCollectible: true } && Loader is null)
                throw new NotSupportedException("Resolving to a collectible assembly is not supported.");
        }
        catch (Exception error) when (error
            is not (FileNotFoundException or FileLoadException or BadImageFormatException or OutOfMemoryException))
        {
            throw new FileLoadException(Describe(fullName), fullName, error);
        }
        // For one of the default context's, .NET asks again for each assembly that refers to it.
        if (found is null || (object)found == RuntimeAssemblyOverrides.FindListed(name)) return found;
        lock (own) return answers.TryAdd(fullName, found) ? found : answers[fullName];
    }

    RuntimeAssembly? Ask(AssemblyName name)
    {
        if (this == Default) return Public.ResolveUsingEvent(name);
        if (RuntimeAssemblyOverrides.FindListed(name) is { } core && (int)core.m_assembly == Modules.CoreLibrary)
            return core;
        return Public.ResolveUsingLoad(name) ?? RuntimeAssemblyOverrides.FindListed(name) ?? Default.Ask(name)
            ?? Public.ResolveUsingEvent(name);
    }

    static string Describe(string name) => FileLoadException.FormatFileLoadExceptionMessage(name, 0)!;
}

static partial class Hooks
{
    public static partial bool ResolveRow(int module, int token)
    {
        var row = new Row(module, token);
        RuntimeAssembly requester = Modules.Get(module).m_runtimeAssembly;
        AssemblyState? state = AssemblyState.Of(requester);
        if (row.Table == Table.TypeDef)
        {
            AssemblyLoadContext.OnTypeResolve(requester, TypeNames.Path(row));
            return state!.Emitted!.IsCreated(token);
        }
        RuntimeAssembly? found = (state?.Context ?? LoadContext.Default).Resolve(RuntimeAssemblyOverrides.Name(row), requester);
        Native.BindReference(module, token, found is null ? -1 : (int)found.m_assembly);
        GC.KeepAlive(found);
        return true;
    }
}

[Overrides(typeof(AssemblyLoadContext))]
static class LoadContextOverrides
{
    public static Assembly[] GetLoadedAssemblies()
    {
        List<Assembly> all = [];
        for (int number = 0; number < Native.ModuleCount(); number++)
            if (number != Modules.Overlay) Add(Modules.Get(number));
        for (int number = -1; Native.HasDynamicCode() && (number = Native.CollectibleModuleFrom(number + 1)) >= 0;)
            if (Native.LoaderOfModule(number) is { } loader) Add(loader.Module(number));
        return all.ToArray();

        void Add(RuntimeModule module)
        {
            if (AssemblyState.Of(module.m_runtimeAssembly) is not { IsRefused: true }) all.Add(module.m_runtimeAssembly);
        }
    }

    public static nint InitializeAssemblyLoadContext(nint handle, bool isDefault, bool isCollectible)
    {
        if (isDefault) return 0;
        var context = (AssemblyLoadContext)GCHandle.FromIntPtr(handle).Target!;
        GCHandle.FromIntPtr(handle).Free();
        if (!Native.HasDynamicCode())
        {
            GC.SuppressFinalize(context);
            throw new PlatformNotSupportedException(
                "A program has only the default AssemblyLoadContext in mode `aot-only`, or without the feature `dynamic-code`.");
        }
        LoadContext.Add(context, isCollectible);
        return 0;
    }

    public static void PrepareForAssemblyLoadContextRelease(nint unused, nint handle)
    {
        LoadContext.Remove((AssemblyLoadContext)GCHandle.FromIntPtr(handle).Target!);
        GCHandle.FromIntPtr(handle).Free();
    }

    public static AssemblyLoadContext? GetLoadContext(Assembly assembly)
    {
        ArgumentNullException.ThrowIfNull(assembly);
        return AssemblyLoadContext.GetRuntimeAssembly(assembly) is { } known
            ? AssemblyState.Of(known)?.Context?.Public ?? AssemblyLoadContext.Default
            : null;
    }

    public static Assembly InternalLoad(AssemblyLoadContext self, ReadOnlySpan<byte> assembly, ReadOnlySpan<byte> symbols) =>
        Native.HasDynamicCode() && LoadContext.Of(self) is { } context
            ? context.Load(assembly, symbols, null)
            : Modules.Start(Modules.Load(assembly, symbols));

    public static bool IsTracingEnabled() => false;

    // They ask CoreCLR to compile early what an earlier run compiled, which is only a hint.
    public static void InternalSetProfileRoot(string directory) { }
    public static void InternalStartProfile(string? profile, nint context) { }
}
