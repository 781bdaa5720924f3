// A collection that stops a method before its first operation keeps its arguments, also if that operation is a call.
// test run --mode interp -X gc.stress=true: gc.collections > 0
using System.Runtime.CompilerServices;

bool isDone = false;
var collector = new Thread(() =>
{
    for (int round = 0; round < 300; round++) GC.Collect();
    Volatile.Write(ref isDone, true);
});
collector.Start();
int wrong = 0;
while (!Volatile.Read(ref isDone))
    if (First(new Item(), 30) != 42) wrong++;
Console.WriteLine($"{wrong} wrong");

[MethodImpl(MethodImplOptions.NoInlining)]
static int First(Item item, int depth) => item.Pass(item, depth);

class Item
{
    readonly int value = 42;

    public virtual int Pass(Item item, int depth) => depth == 0 ? item.value : Forward(item, depth - 1);

    [MethodImpl(MethodImplOptions.NoInlining)]
    int Forward(Item item, int depth) => Pass(item, depth);
}
