// Where assemblies are among the files, and loading them from there.

using System.IO;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Cilica;

static class AssemblyFiles
{
    /// <summary>Where the file service shows the image's assemblies.</summary>
    public const string Application = "/app/", ClassLibrary = "/usr/share/dotnet/";

    /// <summary>By module.</summary>
    static readonly Dictionary<int, string> loaded = [];

    public static string Location(RuntimeAssembly assembly)
    {
        if (!FileService.IsPresent) return "";
        if (AssemblyState.Of(assembly)?.Path is { } own) return own;
        int number = (int)assembly.m_assembly;
        lock (loaded)
            if (loaded.TryGetValue(number, out string? known)) return known;
        string name = assembly.GetSimpleName()!;
        string path = (number < Native.MainModule() ? ClassLibrary : Application) + name + ".dll";
        return Native.FindModule(name) == number && FileService.Status(path, true, out _) == 0 ? path : "";
    }

    /// <summary>
    /// The runtime finds references only among what is loaded, so the assemblies beside this one that it needs are
    /// loaded with it.
    /// </summary>
    public static RuntimeAssembly Load(string path, bool mayShare)
    {
        List<int> added = [];
        int number;
        lock (loaded) number = Add(Path.GetFullPath(path), mayShare, added);
        for (int index = added.Count - 1; index >= 0; index--) Modules.Start(Modules.Get(added[index]).m_runtimeAssembly);
        return Modules.Get(number).m_runtimeAssembly;
    }

    static int Add(string path, bool mayShare, List<int> added)
    {
        foreach ((int known, string file) in loaded)
            if (mayShare && file == path && Native.FindModule(SimpleName(known)) == known) return known;
        int namesake = mayShare ? Native.FindModule(Path.GetFileNameWithoutExtension(path)) : -1;
        if (namesake >= 0 && Location(Modules.Get(namesake).m_runtimeAssembly) == path) return namesake;
        Span<byte> bytes = Read(path), symbols = ReadSymbols(path);
        int number = Native.LoadModule(
            ref MemoryMarshal.GetReference(bytes), bytes.Length, ref MemoryMarshal.GetReference(symbols), symbols.Length);
        // One context holds one assembly of a name.
        if (mayShare && Native.FindModule(SimpleName(number)) is var first && first != number) return first;
        loaded[number] = path;
        added.Add(number);
        foreach (Row reference in Rows.All(number, Table.AssemblyRef))
        {
            string name = reference.Text(Column.AssemblyRefName);
            string beside = Path.Join(Path.GetDirectoryName(path), name + ".dll");
            if (Native.FindModule(name) < 0 && File.Exists(beside)) Add(beside, mayShare: true, added);
        }
        return number;
    }

    public static byte[] Read(string path) => File.Exists(path)
        ? File.ReadAllBytes(path)
        : throw new FileNotFoundException(
            FileLoadException.FormatFileLoadExceptionMessage(path, FileLoadExceptionOverrides.NotFound), path);

    public static byte[] ReadSymbols(string assemblyPath) =>
        Path.ChangeExtension(assemblyPath, ".pdb") is var path && File.Exists(path) ? File.ReadAllBytes(path) : [];

    static string SimpleName(int module) => Modules.Get(module).m_runtimeAssembly.GetSimpleName()!;
}

[Overrides(typeof(AssemblyLoadContext))]
[Overrides(typeof(Assembly))]
[Overrides(typeof(AppContext))]
static class AssemblyFileOverrides
{
    public static string GetBaseDirectoryCore() => FileService.IsPresent ? AssemblyFiles.Application : "";

    public static RuntimeAssembly InternalLoadFromPath(AssemblyLoadContext self, string? path, string? nativePath)
    {
        path = Path.GetFullPath(path ?? nativePath!);
        return Native.HasDynamicCode() && LoadContext.Of(self) is { } context
            ? context.Load(AssemblyFiles.Read(path), AssemblyFiles.ReadSymbols(path), path)
            : AssemblyFiles.Load(path, mayShare: true);
    }

    /// <summary>Each path gets an assembly of its own.</summary>
    public static Assembly LoadFile(string path)
    {
        ArgumentNullException.ThrowIfNull(path);
        if (!Path.IsPathFullyQualified(path))
            throw new ArgumentException(SR.Format(SR.Argument_AbsolutePathRequired, path), nameof(path));
        path = Path.GetFullPath(path);
        lock (Assembly.s_loadfile)
        {
            if (Assembly.s_loadfile.TryGetValue(path, out Assembly? known)) return known;
            if (!File.Exists(path)) throw new FileNotFoundException(SR.Format(SR.FileNotFound_LoadFile, path), path);
            RuntimeAssembly assembly = AssemblyFiles.Load(path, mayShare: false);
            return Assembly.s_loadfile[path] = AssemblyOverrides.InOwnContext(assembly, $"Assembly.LoadFile({path})");
        }
    }
}

[Overrides(typeof(AssemblyDependencyResolver))]
static class DependencyResolverOverrides
{
    /// <summary>It offers the assemblies in the component's folder, as .NET does when there is no .deps.json.</summary>
    public static void Constructor(AssemblyDependencyResolver self, string componentAssemblyPath)
    {
        ArgumentNullException.ThrowIfNull(componentAssemblyPath);
        if (!File.Exists(componentAssemblyPath))
            throw new InvalidOperationException($"Dependency resolution failed for component {componentAssemblyPath}, which does not exist.");
        string folder = Path.GetDirectoryName(Path.GetFullPath(componentAssemblyPath))!;
        self._assemblyPaths = new(StringComparer.OrdinalIgnoreCase);
        foreach (string path in Directory.GetFiles(folder, "*.dll"))
            self._assemblyPaths.TryAdd(Path.GetFileNameWithoutExtension(path), path);
        self._nativeSearchPaths = self._resourceSearchPaths = self._assemblyDirectorySearchPaths = [folder];
    }
}
