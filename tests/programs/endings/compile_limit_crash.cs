// test only jit: the limit needs a compilation that is sure to happen
// test always jit: no other program ends so
// test options: --compile-command MemLimit,Work::Run,1k~crash --compile-command MemLimit,No.Such::*,1m --compile-command MemStat,Work::*
// test status: 134
// test stderr: Work::Run
// test stderr: No.Such::*
// test stderr: #nodes
#nullable enable

Console.WriteLine("before");
Console.WriteLine(Work.Run(args.Length));

static class Work
{
    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public static string Run(int count) => string.Join(",", Enumerable.Range(0, count));
}
