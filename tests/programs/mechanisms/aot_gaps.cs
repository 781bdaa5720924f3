// What cannot be compiled ahead of time is listed when the image is built, and names itself if it is reached.
// test only aot-only: the other modes fill the gaps
// test always aot-only: no other program has gaps on purpose
// test options: -X aot.roots=Box`1[System.Int16]::*;Gaps::Size[System.Guid[]]
// test stderr: warning: Gaps::Nest is instantiated over ever deeper types
// test stderr: warning: System.Type::MakeGenericType makes instantiations that cannot be known ahead of time
// test stderr: reached from Program::<Main>$
// test stderr: aot.roots=Type[Argument]::*
// test stderr: 'Gaps::Nest[Box`1[Box`1[
// test stderr: 'Box`1[System.Byte]::.ctor' was not compiled ahead of time
using System.Runtime.CompilerServices;

#nullable enable

Console.WriteLine(Gaps.Nest<int>(10));
Console.WriteLine(Gaps.Make(typeof(short)));
Console.WriteLine(typeof(Gaps).GetMethod(nameof(Gaps.Size))!.MakeGenericMethod(typeof(Guid[])).Invoke(null, null));
foreach (Action reach in (Action[])[() => Gaps.Nest<int>(200), () => Gaps.Make(typeof(byte))])
{
    try { reach(); }
    catch (Exception error) { Console.Error.WriteLine(error.GetBaseException().Message); }
}

class Box<T>
{
    public override string ToString() => $"a box of {Unsafe.SizeOf<T>()}";
}

static class Gaps
{
    public static int Nest<T>(int depth) => depth == 0 ? 0 : 1 + Nest<Box<T>>(depth - 1);

    public static int Size<T>() => Unsafe.SizeOf<T>();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static object? Make(Type argument) => Activator.CreateInstance(typeof(Box<>).MakeGenericType(argument));
}
