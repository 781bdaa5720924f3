// What making code at run time costs: the first time, which loads the library's emitter, and once that is compiled.
using System.Diagnostics;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;

Measure("A dynamic method, called once", 2000, () =>
{
    var method = new DynamicMethod("Seven", typeof(int), null);
    Return7(method.GetILGenerator());
    method.CreateDelegate<Func<int>>()();
});

Measure("A compiled expression, called once", 1000, () =>
{
    ParameterExpression x = Expression.Parameter(typeof(int));
    Expression.Lambda<Func<int, int>>(Expression.Add(x, Expression.Constant(7)), x).Compile()(1);
});

var (module, types) = (new Lazy<ModuleBuilder>(NewModule), 0);
Measure("A class with an override, and an instance", 500, () =>
{
    TypeBuilder type = module.Value.DefineType("Class" + types++, TypeAttributes.Public);
    const MethodAttributes Override = MethodAttributes.Public | MethodAttributes.Virtual;
    Return7(type.DefineMethod(nameof(GetHashCode), Override, typeof(int), null).GetILGenerator());
    Activator.CreateInstance(type.CreateType())!.GetHashCode();
});

byte[] file = File.ReadAllBytes(typeof(Program).Assembly.Location);
Measure("A collectible context with this program in it", 200, () =>
{
    var context = new AssemblyLoadContext(null, isCollectible: true);
    context.LoadFromStream(new MemoryStream(file));
    context.Unload();
});

// The later figure includes the collections that unload.
static void Measure(string name, int count, Action job)
{
    double first = Time(1, job);
    Time(count, job);
    Console.WriteLine($"{name}: {first:N0} instructions at first, then {Time(count, job):N0}");
}

static double Time(int count, Action job)
{
    long start = Stopwatch.GetTimestamp();
    for (int index = 0; index < count; index++) job();
    return Stopwatch.GetElapsedTime(start).TotalNanoseconds / count;
}

static ModuleBuilder NewModule() =>
    AssemblyBuilder.DefineDynamicAssembly(new("Made"), AssemblyBuilderAccess.Run).DefineDynamicModule("Made");

static void Return7(ILGenerator il)
{
    il.Emit(OpCodes.Ldc_I4_7);
    il.Emit(OpCodes.Ret);
}
