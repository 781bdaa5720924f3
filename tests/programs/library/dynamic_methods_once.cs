// test skip aot-only aot-only-gc-stress pi4-aot-only: it has no dynamic code
// test run --mode tiered -X jit.background=false: unload.loaders >= 500, jit.methods >= 1, unload.invalidations == 0
// A hot call that meets each dynamic method once depends on none of them, so unloading them invalidates nothing.

using System.Reflection.Emit;

long sum = 0;
for (int index = 0; index < 600; index++)
{
    sum += Call(Returning(index));
    if (index % 300 == 299) GC.Collect();
}
Console.WriteLine(sum);

static int Call(Func<int> function) => function();

static Func<int> Returning(int value)
{
    var method = new DynamicMethod("Constant", typeof(int), null);
    ILGenerator il = method.GetILGenerator();
    il.Emit(OpCodes.Ldc_I4, value);
    il.Emit(OpCodes.Ret);
    return method.CreateDelegate<Func<int>>();
}
