// Assemblies. Loading one by name looks it up among those of the image and the plug-ins so far.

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
    public static bool get_IsDynamic(RuntimeAssembly self) => false;
    public static bool get_IsCollectible(RuntimeAssembly self) => false;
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
        foreach (Row row in Rows.All((int)assembly._assembly, Table.ManifestResource))
            if (row.Text(Column.ResourceName) == name)
                return Native.ModuleBytes(row.Module, Region.Resource, row.Number, out Unsafe.As<uint, int>(ref size));
        return null;
    }

    public static RuntimeAssembly? InternalLoad(
        AssemblyName name, ref StackCrawlMark caller, AssemblyLoadContext? context, RuntimeAssembly? requester,
        bool throwIfMissing)
    {
        int number = string.IsNullOrEmpty(name.CultureName) ? Native.FindModule(name.Name ?? "") : -1;
        if (number >= 0 && Satisfies(number, name.Version)) return Modules.Get(number).m_runtimeAssembly;
        RuntimeAssembly? offered = AssemblyLoadContext.OnAssemblyResolve(requester!, name.FullName);
        return offered is null && throwIfMissing ? throw Missing((AssemblyName)name.Clone()) : offered;
    }

    /// <summary>An assembly stands in for its earlier versions, and the core library for any.</summary>
    static bool Satisfies(int number, Version? wanted) => number != Modules.Overlay
        && (wanted is null || number == Modules.CoreLibrary || wanted <= Name(new(number, Table.Assembly, 1)).Version);

    static FileNotFoundException Missing(AssemblyName name)
    {
        name._cultureInfo ??= CultureInfo.InvariantCulture;
        name._publicKeyToken ??= [];
        return new(FileLoadException.FormatFileLoadExceptionMessage(name.FullName, FileLoadExceptionOverrides.NotFound),
            name.FullName);
    }

    static int Number(RuntimeAssembly assembly) => (int)assembly.m_assembly;

    static Row Definition(RuntimeAssembly assembly) => new(Number(assembly), Table.Assembly, 1);

    static RuntimeType? Nested(Row outer, string name, StringComparison comparison)
    {
        foreach (Row nesting in outer.Referrers(Table.NestedClass, Column.NestedEnclosing))
            if (TypeNames.Dotted(nesting.Follow(Column.NestedType)).Equals(name, comparison))
                return nesting.Follow(Column.NestedType).ToType();
        return null;
    }

    /// <summary>From an Assembly or an AssemblyRef row.</summary>
    static AssemblyName Name(Row row)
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
        return Modules.Load(rawAssembly, rawSymbolStore);
    }

    public static RuntimeAssembly GetEntryAssemblyInternal() => Modules.Get(Native.MainModule()).m_runtimeAssembly;

    public static RuntimeAssembly GetExecutingAssembly(ref StackCrawlMark mark) =>
        Traces.Caller(mark == StackCrawlMark.LookForMyCallersCaller ? 1 : 0) is not 0 and var method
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

[Overrides(typeof(AssemblyLoadContext))]
static class LoadContextOverrides
{
    public static Assembly[] GetLoadedAssemblies()
    {
        List<Assembly> all = [];
        for (int number = 0; number < Native.ModuleCount(); number++)
            if (number != Modules.Overlay) all.Add(Modules.Get(number).m_runtimeAssembly);
        return all.ToArray();
    }

    public static nint InitializeAssemblyLoadContext(nint context, bool isDefault, bool isCollectible) =>
        isDefault
            ? 0
            : throw new PlatformNotSupportedException(
                "A program has only the default AssemblyLoadContext. Use Assembly.Load(byte[]) for a plug-in.");

    public static Assembly InternalLoad(AssemblyLoadContext self, ReadOnlySpan<byte> assembly, ReadOnlySpan<byte> symbols) =>
        Modules.Load(assembly, symbols);

    public static nint GetLoadContextForAssembly(QCallAssembly assembly) => 0;

    public static bool IsTracingEnabled() => false;
}

[Overrides(typeof(TypeNameResolver))]
static class TypeNameResolverOverrides
{
    // Only CoreCLR's own resolution of UnsafeAccessorType asks for a parameter by name.
    public static nint ResolveGenericParamToTypeHandle(nint method, bool isMethodParameter, uint index) => 0;
}
