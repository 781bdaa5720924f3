// test gap: Assembly::Load
// Writes an assembly, and loads it inside a loop that was compiled for the one class that there was.
// test run --mode tiered -X jit.background=false: deopt.frames_shared >= 1

using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

byte[] file = Emit("Gain", 1000);
Filter filter = new Unity();
long sum = 0;
for (int sample = 0; sample < 100_000; sample++)
{
    filter = Choose(filter, sample, file);
    sum += filter.Apply(1);
}
Console.WriteLine(sum);

Assembly first = filter.GetType().Assembly, second = Assembly.Load(file);
Console.WriteLine($"{second.FullName}, '{second.Location}', same: {first == second} {filter.GetType() == Create(second).GetType()}");
Console.WriteLine(AppDomain.CurrentDomain.GetAssemblies().Count(assembly => assembly.GetName().Name == "Gain"));
Array.Clear(file);
Console.WriteLine(Create(second).Apply(2));

Assembly named = AssemblyLoadContext.Default.LoadFromStream(new MemoryStream(Emit("Named", 7)));
Console.WriteLine($"{Assembly.Load("Named") == named} {Type.GetType("Plugged.Scale, Named") == named.GetTypes()[0]}");
Console.WriteLine(Enumerable.Range(1, 100).Sum(factor => Create(Assembly.Load(Emit("Many", factor))).Apply(1)));

foreach (byte[]? bad in (byte[]?[])[null, [], [1, 2, 3], Emit("Cut", 1)[..700]])
{
    try { Assembly.Load(bad!); }
    catch (Exception error) { Console.WriteLine(error.GetType().Name); }
}

[MethodImpl(MethodImplOptions.NoInlining)]
static Filter Choose(Filter present, int sample, byte[] file) => sample == 99_990 ? Create(Assembly.Load(file)) : present;

static Filter Create(Assembly assembly) => (Filter)Activator.CreateInstance(assembly.GetType("Plugged.Scale")!)!;

// public class Scale : Filter { public override int Apply(int sample) => sample * factor; }
static byte[] Emit(string name, int factor)
{
    var metadata = new MetadataBuilder();
    var bodies = new MethodBodyStreamEncoder(new BlobBuilder());
    StringHandle Text(string text) => metadata.GetOrAddString(text);
    BlobHandle constructor = metadata.GetOrAddBlob(new byte[] { 0x20, 0, 0x01 }), apply = metadata.GetOrAddBlob(new byte[] { 0x20, 1, 0x08, 0x08 });

    metadata.AddModule(0, Text(name + ".dll"), metadata.GetOrAddGuid(new Guid(factor, 0, 0, new byte[8])), default, default);
    metadata.AddAssembly(Text(name), new(1, 2, 0, 0), default, default, 0, AssemblyHashAlgorithm.None);
    AssemblyName host = typeof(Filter).Assembly.GetName();
    var parent = metadata.AddTypeReference(metadata.AddAssemblyReference(Text(host.Name!), host.Version!, default, default, 0, default), default, Text("Filter"));

    var code = new InstructionEncoder(new BlobBuilder());
    code.LoadArgument(0);
    code.Call(metadata.AddMemberReference(parent, Text(".ctor"), constructor));
    code.OpCode(ILOpCode.Ret);
    const MethodAttributes Special = MethodAttributes.Public | MethodAttributes.SpecialName | MethodAttributes.RTSpecialName;
    var firstMethod = metadata.AddMethodDefinition(Special, 0, Text(".ctor"), constructor, bodies.AddMethodBody(code), MetadataTokens.ParameterHandle(1));
    code = new InstructionEncoder(new BlobBuilder());
    code.LoadArgument(1);
    code.LoadConstantI4(factor);
    code.OpCode(ILOpCode.Mul);
    code.OpCode(ILOpCode.Ret);
    metadata.AddMethodDefinition(MethodAttributes.Public | MethodAttributes.Virtual, 0, Text("Apply"), apply, bodies.AddMethodBody(code), MetadataTokens.ParameterHandle(1));
    metadata.AddTypeDefinition(0, default, Text("<Module>"), default, MetadataTokens.FieldDefinitionHandle(1), firstMethod);
    metadata.AddTypeDefinition(TypeAttributes.Public, Text("Plugged"), Text("Scale"), parent, MetadataTokens.FieldDefinitionHandle(1), firstMethod);

    var file = new BlobBuilder();
    new ManagedPEBuilder(PEHeaderBuilder.CreateLibraryHeader(), new(metadata), bodies.Builder).Serialize(file);
    return file.ToArray();
}

public abstract class Filter
{
    public abstract int Apply(int sample);
}

sealed class Unity : Filter
{
    public override int Apply(int sample) => sample;
}
