// test skip aot-only aot-only-gc-stress pi4-aot-only: it has only the default context
// AssemblyLoadContext: two versions of a library side by side, and the order in which a name is asked for.

using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Runtime.Loader;

byte[] plugIn = Write("Plug", 1, uses: "Gauge");
AssemblyLoadContext.Default.Resolving += (_, name) => Say("Default.Resolving", name.Name, name.Name == "ByDefault" ? Into(AssemblyLoadContext.Default, "ByDefault", 5) : null);
AppDomain.CurrentDomain.AssemblyResolve += (_, e) =>
    Say("AssemblyResolve", $"{e.Name} for {e.RequestingAssembly?.GetName().Name}", e.Name.StartsWith("ByDomain") ? Assembly.Load(Write("ByDomain", 6)) : null);

Context one = new("one", 1), two = new("two", 2);
Assembly first = one.LoadFromStream(new MemoryStream(plugIn)), second = two.LoadFromStream(new MemoryStream(plugIn));
Console.WriteLine("loaded");
Console.WriteLine($"{Read(first)} {Read(second)} {Read(first)}");
Console.WriteLine($"{AssemblyLoadContext.GetLoadContext(first)!.Name} {first.IsCollectible} {one.IsCollectible} '{first.Location}' {Names(one)} | {Names(two)}");
Console.WriteLine($"{first.GetType("Meter") == second.GetType("Meter")} {AssemblyLoadContext.All.Contains(two)} {AssemblyLoadContext.GetLoadContext(typeof(Program).Assembly)!.Name}");
Console.WriteLine(AssemblyLoadContext.GetLoadContext(Assembly.Load(Write("Loose", 1)))!.Name);
Try("from outside", () => Assembly.Load("Gauge"));
using (two.EnterContextualReflection())
    Console.WriteLine($"{Assembly.Load("Gauge").GetName().Version} {Type.GetType("Meter, Plug")!.Assembly == second}");
Console.WriteLine(one.LoadFromAssemblyName(new("System.Console")) == typeof(Console).Assembly);

foreach (string name in (string[])["ByDefault", "ByEvent", "ByDomain", "Missing", "Throws", "Misnamed"])
    Try(name, () => Read(one.LoadFromStream(new MemoryStream(Write("Uses" + name, 1, uses: name)))));
Try("the same again", () => one.LoadFromStream(new MemoryStream(plugIn)) == first);
Try("its name again", () => Into(one, "Plug", 2));
Try("damaged", () => one.LoadFromStream(new MemoryStream(plugIn[..600])));
Try("unload", () => { one.Unload(); return "done"; });

// The default context's own references are asked for too.
Try("in the default context", () => Read(AssemblyLoadContext.Default.LoadFromStream(new MemoryStream(Write("Outer", 1, uses: "ByDomain2")))));

var collectible = new AssemblyLoadContext("brief", isCollectible: true);
Assembly brief = Into(collectible, "Brief", 9);
Type meter = brief.GetType("Meter")!;
Console.WriteLine($"{brief.IsCollectible} {meter.IsCollectible} {meter.GetMethod("Read")!.IsCollectible} {typeof(List<>).MakeGenericType(meter).IsCollectible} "
    + $"{typeof(Array).GetMethod("Empty")!.MakeGenericMethod(meter).IsCollectible} {typeof(List<int>).IsCollectible}");
one.Resolving += (_, name) => name.Name == "Brief" ? brief : null;
Try("a lasting one uses a collectible one", () => Read(one.LoadFromStream(new MemoryStream(Write("UsesBrief", 1, uses: "Brief")))));
collectible.Unloading += context => Console.WriteLine("unloading " + context.Name);
collectible.Unload();
Try("after Unload", () => Into(collectible, "Late", 1));
Console.WriteLine($"{Read(brief)} {AssemblyLoadContext.All.Contains(collectible)}");

AppDomain.CurrentDomain.ResourceResolve += (_, e) => Say("ResourceResolve", $"{e.Name} for {e.RequestingAssembly!.GetName().Name}",
    e.Name switch { "Brief.txt" => brief, "Gauge.txt" => one.LoadFromAssemblyName(new("Gauge")), _ => null });
foreach (string name in (string[])["Plug.txt", "Gauge.txt", "Brief.txt", "None.txt"])
    Try(name, () => $"{first.GetManifestResourceStream(name)?.ReadByte()}");

string folder = Directory.CreateTempSubdirectory().FullName, path = Path.Join(folder, "Plug.dll");
File.WriteAllBytes(path, plugIn);
File.WriteAllBytes(Path.Join(folder, "Gauge.dll"), Write("Gauge", 7));
var resolver = new AssemblyDependencyResolver(path);
var files = new AssemblyLoadContext("files");
files.Resolving += (context, name) => resolver.ResolveAssemblyToPath(name) is { } found ? context.LoadFromAssemblyPath(found) : null;
Assembly fromFile = files.LoadFromAssemblyPath(path);
Console.WriteLine($"{Read(fromFile)} {fromFile.Location == path} {files.LoadFromAssemblyPath(path) == fromFile} {Names(files)}");
Directory.Delete(folder, recursive: true);

static object Read(Assembly assembly) => assembly.GetType("Meter")!.GetMethod("Read")!.Invoke(null, BindingFlags.DoNotWrapExceptions, null, null, null)!;

static string Names(AssemblyLoadContext context) => string.Join(' ', context.Assemblies.Select(it => $"{it.GetName().Name}/{it.GetName().Version!.Major}").Order());

static void Try(string what, Func<object> action)
{
    try { Console.WriteLine($"{what}: {action()}"); }
    catch (Exception error) { Console.WriteLine($"{what}: {error.GetType().Name} {error.InnerException?.GetType().Name}"); }
}

partial class Program
{
    internal static Assembly? Say(string who, string? name, Assembly? answer)
    {
        Console.WriteLine($"  {who}: {name}");
        return answer;
    }

    internal static Assembly Into(AssemblyLoadContext context, string name, int version) => context.LoadFromStream(new MemoryStream(Write(name, version)));

    /// <summary>A class Meter whose Read gives the version, or 100 more than that of the assembly that it uses, and a resource.</summary>
    static byte[] Write(string name, int version, string? uses = null)
    {
        var metadata = new MetadataBuilder();
        StringHandle Text(string text) => metadata.GetOrAddString(text);
        TypeReferenceHandle Refer(string assembly, int major, string? space, string type) => metadata.AddTypeReference(
            metadata.AddAssemblyReference(Text(assembly), new(major, 0, 0, 0), default, default, 0, default), space is null ? default : Text(space), Text(type));
        metadata.AddModule(0, Text(name + ".dll"), metadata.GetOrAddGuid(new Guid(version, (short)name.Length, 0, new byte[8])), default, default);
        metadata.AddAssembly(Text(name), new(version, 0, 0, 0), default, default, 0, AssemblyHashAlgorithm.None);
        BlobHandle signature = metadata.GetOrAddBlob(new byte[] { 0, 0, 0x08 });

        var (code, bodies) = (new InstructionEncoder(new()), new MethodBodyStreamEncoder(new()));
        code.LoadConstantI4(uses is null ? version : 100);
        if (uses is not null)
        {
            code.Call(metadata.AddMemberReference(Refer(uses, 1, null, "Meter"), Text("Read"), signature));
            code.OpCode(ILOpCode.Add);
        }
        code.OpCode(ILOpCode.Ret);
        var read = metadata.AddMethodDefinition(MethodAttributes.Public | MethodAttributes.Static, 0, Text("Read"), signature, bodies.AddMethodBody(code), MetadataTokens.ParameterHandle(1));
        metadata.AddTypeDefinition(0, default, Text("<Module>"), default, MetadataTokens.FieldDefinitionHandle(1), read);
        metadata.AddTypeDefinition(TypeAttributes.Public, default, Text("Meter"), Refer("System.Runtime", 10, "System", "Object"), MetadataTokens.FieldDefinitionHandle(1), read);
        metadata.AddManifestResource(ManifestResourceAttributes.Public, Text(name + ".txt"), default, 0);
        BlobBuilder resources = new(), file = new();
        resources.WriteBytes(new byte[] { 1, 0, 0, 0, (byte)version, 0, 0, 0 });
        new ManagedPEBuilder(PEHeaderBuilder.CreateLibraryHeader(), new(metadata), bodies.Builder, managedResources: resources,
            deterministicIdProvider: _ => new(Guid.Empty, 1)).Serialize(file);
        return file.ToArray();
    }
}

sealed class Context : AssemblyLoadContext
{
    readonly int version;

    public Context(string name, int version) : base(name)
    {
        this.version = version;
        Resolving += (_, wanted) => Program.Say(Name + ".Resolving", wanted.Name, wanted.Name == "ByEvent" ? Program.Into(this, "ByEvent", 4) : null);
    }

    protected override Assembly? Load(AssemblyName name) => Program.Say(Name + ".Load", name.Name, name.Name switch
    {
        "Gauge" => Program.Into(this, "Gauge", version),
        "Throws" => throw new TimeoutException(),
        "Misnamed" => typeof(Program).Assembly,
        _ => null,
    });
}
