// Assemblies. Loading one by name looks among those of the image and the plug-ins so far, or asks a load context.

using System.Configuration.Assemblies;
using System.Globalization;
using System.IO;
using System.Runtime.Loader;
using System.Threading;

namespace Cilica;

[Overrides(typeof(RuntimeAssembly))]
static unsafe class RuntimeAssemblyOverrides
{
    public static string get_FullName(RuntimeAssembly self) => self.m_fullname ??= Name(Definition(self)).FullName;
    public static AssemblyName GetName(RuntimeAssembly self, bool copied) => Name(Definition(self));
    public static string GetSimpleName(RuntimeAssembly self) => Definition(self).Text(1 + Column.AssemblyRefName);
    public static Version GetVersion(RuntimeAssembly self) => self.GetName().Version!;
    public static byte[]? GetPublicKey(RuntimeAssembly self) => self.GetName().GetPublicKey();
    public static AssemblyNameFlags GetFlags(RuntimeAssembly self) => self.GetName().RawFlags;

    public static AssemblyName[] GetReferencedAssemblies(RuntimeAssembly self) =>
        Rows.All(Number(self), Table.AssemblyRef).Select(Name);

    public static string get_Location(RuntimeAssembly self) => AssemblyFiles.Location(self);

    public static string? GetCodeBase(RuntimeAssembly self) =>
        self.Location is { Length: > 0 } path ? "file://" + path : null;

    public static string get_ImageRuntimeVersion(RuntimeAssembly self) => "v4.0.30319";
    public static bool get_IsDynamic(RuntimeAssembly self) => AssemblyState.Of(self)?.Emitted is not null;
    public static bool get_IsCollectible(RuntimeAssembly self) => Number(self) >= Layout.FirstCollectibleModule;
    public static int GetToken(RuntimeAssembly assembly) => Definition(assembly).Token;

    [Overrides("GetManifestModule")]
    public static RuntimeModule ManifestModule(RuntimeAssembly assembly) => Modules.Get(Number(assembly));

    public static RuntimeModule[] GetModulesInternal(RuntimeAssembly self, bool load, bool resources) =>
        [ManifestModule(self)];

    public static Module? GetModule(RuntimeAssembly self, string name)
    {
        ArgumentException.ThrowIfNullOrEmpty(name);
        return ManifestModule(self).ScopeName.Equals(name, StringComparison.OrdinalIgnoreCase)
            ? ManifestModule(self)
            : null;
    }

    public static MethodInfo? get_EntryPoint(RuntimeAssembly self) =>
        Native.EntryPoint(Number(self)) is not 0 and var token
            ? (MethodInfo?)ManifestModule(self).ResolveMethod(token)
            : null;

    public static Type[] GetExportedTypes(RuntimeAssembly self)
    {
        List<Type> exported = [];
        foreach (Row row in Modules.Types(Number(self)))
            if (row.ToType() is { IsVisible: true } type) exported.Add(type.Validated());
        return exported.ToArray();
    }

    public static void GetForwardedType(QCallAssembly assembly, MetadataToken token, ObjectHandleOnStack result)
    {
        var row = new Row((int)assembly._assembly, token.Value);
        if (row.Follow(Column.ExportedFrom).Table == Table.AssemblyRef)
            result.Set(Native.FindType(row.Module, row.Text(Column.ExportedNamespace), row.Text(Column.ExportedName)));
    }

    public static Type? GetTypeCore(
        RuntimeAssembly self, string name, ReadOnlySpan<string> nested, bool throwOnMissingFile, bool ignoreCase)
    {
        var comparison = ignoreCase ? StringComparison.OrdinalIgnoreCase : StringComparison.Ordinal;
        name = TypeNames.UpToNul(name);
        int dot = name.LastIndexOf('.');
        RuntimeType? type = Native.FindType(Number(self), name[..Math.Max(dot, 0)], name[(dot + 1)..]);
        if (type is null && ignoreCase) type = FindInAnyCase(Number(self), name);
        foreach (string inner in nested)
            type = type is null ? null : Nested(type.Definition(), TypeNames.UpToNul(inner), comparison);
        return type is null || type.Definition().Number == Modules.GlobalType ? null : type.Validated();
    }

    static RuntimeType? FindInAnyCase(int module, string name)
    {
        const StringComparison AnyCase = StringComparison.OrdinalIgnoreCase;
        foreach (Row row in Modules.Types(module))
            if (TypeNames.Dotted(row).Equals(name, AnyCase) && row.Enclosing.IsNil) return row.ToType();
        foreach (Row row in Rows.All(module, Table.ExportedType))
        {
            string space = row.Text(Column.ExportedNamespace), simple = row.Text(Column.ExportedName);
            if (name.Equals(space.Length == 0 ? simple : space + "." + simple, AnyCase))
                return Native.FindType(module, space, simple);
        }
        return null;
    }

    public static string[] GetManifestResourceNames(RuntimeAssembly self) =>
        Rows.All(Number(self), Table.ManifestResource).Select(static row => row.Text(Column.ResourceName));

    public static ManifestResourceInfo? GetManifestResourceInfo(RuntimeAssembly self, string resourceName) =>
        self.GetManifestResourceStream(resourceName) is null
            ? null
            : new(null, null, ResourceLocation.Embedded | ResourceLocation.ContainedInManifestFile);

    public static byte* GetResource(QCallAssembly assembly, string name, out uint size)
    {
        ArgumentException.ThrowIfNullOrEmpty(name);
        size = 0;
        int module = (int)assembly._assembly;
        Row row = FindResource(module, name);
        if (row.IsNil && AssemblyLoadContext.OnResourceResolve(Modules.Get(module).m_runtimeAssembly, name) is { } other)
        {
            // The stream would keep only the assembly that was asked, and not the one that has the bytes.
            if (other.IsCollectible) throw new NotSupportedException("Resolving to a collectible assembly is not supported.");
            row = FindResource(Number(other), name);
        }
        return row.IsNil ? null : Native.ModuleBytes(row.Module, Region.Resource, row.Number, out Unsafe.As<uint, int>(ref size));
    }

    static Row FindResource(int module, string name)
    {
        foreach (Row row in Rows.All(module, Table.ManifestResource))
            if (row.Text(Column.ResourceName) == name) return row;
        return default;
    }

    public static RuntimeAssembly? InternalLoad(
        AssemblyName name, ref StackCrawlMark caller, AssemblyLoadContext? context, RuntimeAssembly? requester,
        bool throwIfMissing)
    {
        RuntimeAssembly? found = Native.HasDynamicCode()
            ? Resolve(name, context, requester)
            : FindListed(name) ?? AssemblyLoadContext.OnAssemblyResolve(requester!, DisplayName(name));
        return found is null && throwIfMissing ? throw Missing(DisplayName(name)) : found;
    }

    static RuntimeAssembly? Resolve(AssemblyName name, AssemblyLoadContext? given, RuntimeAssembly? requester)
    {
        // An attribute's arguments name their types with their assemblies, and no context knows an emitted one.
        if (requester is not null && AssemblyState.Of(requester)?.Emitted?.FindAssembly(name.Name) is { } near) return near;
        LoadContext? context = given is not null ? LoadContext.Of(given)
            : LoadContext.AnyExists ? AssemblyState.Of(requester ?? AssemblyOverrides.Caller(0))?.Context
            : null;
        if (context is null && FindListed(name) is { } listed) return listed;
        return (context ?? LoadContext.Default).Resolve(name, requester ?? (given is null ? AssemblyOverrides.Caller(0) : null));
    }

    /// <summary>Among the image's assemblies and the default context's plug-ins.</summary>
    internal static RuntimeAssembly? FindListed(AssemblyName name)
    {
        int number = string.IsNullOrEmpty(name.CultureName) ? Native.FindModule(name.Name ?? "") : -1;
        return number >= 0 && Satisfies(number, name.Version) ? Modules.Get(number).m_runtimeAssembly : null;
    }

    /// <summary>An assembly stands in for its earlier versions, and the core library for any.</summary>
    static bool Satisfies(int number, Version? wanted) => number != Modules.Overlay
        && (wanted is null || number == Modules.CoreLibrary || wanted <= Name(new(number, Table.Assembly, 1)).Version);

    /// <summary>As events and errors give it: with a culture and a key's token, even if it was asked for with none.</summary>
    internal static string DisplayName(AssemblyName name)
    {
        name = (AssemblyName)name.Clone();
        name._cultureInfo ??= CultureInfo.InvariantCulture;
        name._publicKeyToken ??= [];
        return name.FullName;
    }

    static FileNotFoundException Missing(string name) =>
        new(FileLoadException.FormatFileLoadExceptionMessage(name, FileLoadExceptionOverrides.NotFound), name);

    static int Number(RuntimeAssembly assembly) => (int)assembly.m_assembly;

    static Row Definition(RuntimeAssembly assembly) => new(Number(assembly), Table.Assembly, 1);

    static RuntimeType? Nested(Row outer, string name, StringComparison comparison)
    {
        foreach (Row nesting in outer.Referrers(Table.NestedClass, Column.NestedEnclosing))
            if (TypeNames.Dotted(nesting.Follow(Column.NestedType)).Equals(name, comparison))
                return AssemblyState.Of(outer.Module)?.Emitted?.IsCreated(nesting[Column.NestedType]) == false
                    ? null
                    : nesting.Follow(Column.NestedType).ToType();
        return null;
    }

    /// <summary>From an Assembly or an AssemblyRef row.</summary>
    internal static AssemblyName Name(Row row)
    {
        bool isDefinition = row.Table == Table.Assembly;
        int first = isDefinition ? 1 : 0, version = first + Column.AssemblyRefVersion;
        var name = new AssemblyName
        {
            _name = row.Text(first + Column.AssemblyRefName),
            _version = new(row[version], row[version + 1], row[version + 2], row[version + 3]),
            _cultureInfo = CultureInfo.InvariantCulture,
            _flags = (AssemblyNameFlags)row[first + Column.AssemblyRefFlags]
                | (isDefinition ? AssemblyNameFlags.PublicKey : 0),
            _hashAlgorithm = isDefinition
                ? (AssemblyHashAlgorithm)row[Column.AssemblyHash]
                : AssemblyHashAlgorithm.None,
        };
        (name._flags.HasFlag(AssemblyNameFlags.PublicKey) ? ref name._publicKey : ref name._publicKeyToken) =
            row.Blob(first + Column.AssemblyRefKey).ToArray();
        return name;
    }
}

[Overrides(typeof(Assembly))]
static class AssemblyOverrides
{
    public static Assembly Load(byte[] rawAssembly, byte[]? rawSymbolStore)
    {
        ArgumentNullException.ThrowIfNull(rawAssembly);
        return Modules.Start(InOwnContext(Modules.Load(rawAssembly, rawSymbolStore), "Assembly.Load(byte[], ...)"));
    }

    /// <summary>The assembly reports a context of its own, as on .NET, though a name still finds it.</summary>
    internal static RuntimeAssembly InOwnContext(RuntimeAssembly assembly, string name)
    {
        if (Native.HasDynamicCode()) AssemblyState.Attach(assembly, LoadContext.Of(new IndividualAssemblyLoadContext(name)));
        return assembly;
    }

    public static RuntimeAssembly GetEntryAssemblyInternal() => Modules.Get(Native.MainModule()).m_runtimeAssembly;

    public static RuntimeAssembly GetExecutingAssembly(ref StackCrawlMark mark) =>
        Caller(mark == StackCrawlMark.LookForMyCallersCaller ? 1 : 0);

    internal static RuntimeAssembly Caller(int skipped) =>
        Traces.Caller(skipped) is not 0 and var method
            ? Modules.Get(Members.MethodRow(method).Module).m_runtimeAssembly
            : GetEntryAssemblyInternal();
}

[Overrides(typeof(System.Reflection.Metadata.AssemblyExtensions))]
static unsafe class RawMetadataOverrides
{
    public static bool TryGetRawMetadata(Assembly assembly, out byte* blob, out int length)
    {
        ArgumentNullException.ThrowIfNull(assembly);
        blob = null;
        length = 0;
        if (assembly is RuntimeAssembly own) blob = Native.ModuleBytes((int)own.m_assembly, Region.Metadata, 0, out length);
        return blob is not null;
    }
}

[Overrides(typeof(TypeNameResolver))]
static class TypeNameResolverOverrides
{
    // Only CoreCLR's own resolution of UnsafeAccessorType asks for a parameter by name.
    public static nint ResolveGenericParamToTypeHandle(nint method, bool isMethodParameter, uint index) => 0;
}
