// JitInfo counts a method, with its IL, for the thread whose call had it compiled.
// test only jit: elsewhere a first call compiles nothing
// test always jit: it is the only setting
using System.Runtime;
using System.Runtime.CompilerServices;

Func<int, int> fresh = Fresh;
Figures(currentThread: true);
var (before, beforeAll) = (Figures(currentThread: true), Figures(currentThread: false));
fresh(1);
var (after, afterAll) = (Figures(currentThread: true), Figures(currentThread: false));
Console.WriteLine($"{after.Methods > before.Methods} {after.Bytes >= before.Bytes + 4} {after.Ticks > before.Ticks}");
Console.WriteLine($"{afterAll.Methods > beforeAll.Methods} {afterAll.Bytes > beforeAll.Bytes} {afterAll.Ticks > beforeAll.Ticks}");

var other = new Thread(() => Console.WriteLine(JitInfo.GetCompiledMethodCount(currentThread: true) < JitInfo.GetCompiledMethodCount()));
other.Start();
other.Join();

[MethodImpl(MethodImplOptions.NoInlining)]
static int Fresh(int n) => n * 3;

static (long Methods, long Bytes, long Ticks) Figures(bool currentThread) =>
    (JitInfo.GetCompiledMethodCount(currentThread), JitInfo.GetCompiledILBytes(currentThread), JitInfo.GetCompilationTime(currentThread).Ticks);
