// Marshal, NativeMemory, handles, finalizers and the shared array pool.
using System;
using System.Buffers;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

unsafe
{
    byte* block = (byte*)NativeMemory.AlignedAlloc(100, 4096);
    NativeMemory.Fill(block, 100, 7);
    GC.Collect();
    block = (byte*)NativeMemory.AlignedRealloc(block, 50_000, 64);
    Console.WriteLine($"{(nint)block % 64} {block[99]}");
    NativeMemory.AlignedFree(block);
    try { NativeMemory.Alloc(nuint.MaxValue / 2); }
    catch (OutOfMemoryException error) { Console.WriteLine(error.Message); }

    Console.WriteLine($"{Marshal.SizeOf<Header>()} {Marshal.SizeOf<Frame>()} {Marshal.SizeOf<Fixed>()} {Marshal.SizeOf<bool>()} {Marshal.SizeOf(typeof(Record))} {Marshal.SizeOf<Guid>()}");
    Console.WriteLine($"{Marshal.OffsetOf<Frame>("Name")} {Marshal.OffsetOf<Frame>("Samples")} {Marshal.OffsetOf<Header>("Length")}");
    int size = Marshal.SizeOf<Frame>();
    nint memory = (nint)NativeMemory.AllocZeroed((nuint)size);
    Marshal.StructureToPtr(new Frame { Head = new() { Kind = 9, Length = 258 }, IsLast = true, Letter = 'q', Name = "gyroscope", Samples = [1, -1] }, memory, false);
    Console.WriteLine(Convert.ToHexString(new ReadOnlySpan<byte>((void*)memory, size)));
    Frame frame = Marshal.PtrToStructure<Frame>(memory);
    Console.WriteLine($"{frame.Head.Length} {frame.IsLast} {frame.Letter} {frame.Name} {frame.Samples[1]} {Marshal.PtrToStructure<Record>(memory).First} {Marshal.ReadInt16(memory, 1)}");
    NativeMemory.Free((void*)memory);
    try { Marshal.SizeOf<Program>(); }
    catch (ArgumentException error) { Console.WriteLine(error.Message); }

    nint* pointers = stackalloc nint[2];
    Marshal.StructureToPtr(new Labels { Narrow = "é", Wide = "ω" }, (nint)pointers, false);
    Console.WriteLine($"{*(byte*)pointers[0]} {*(char*)pointers[1]} {Marshal.PtrToStructure<Labels>((nint)pointers).Narrow}");
    Marshal.DestroyStructure<Labels>((nint)pointers);

    nint text = Marshal.StringToCoTaskMemUTF8("naïve");
    Console.WriteLine(Marshal.PtrToStringUTF8(text));
    Marshal.FreeCoTaskMem(text);

    int[] numbers = [4, 5];
    GCHandle pin = GCHandle.Alloc(numbers, GCHandleType.Pinned);
    Console.WriteLine($"{((int*)pin.AddrOfPinnedObject())[1]} {GCHandle.FromIntPtr(GCHandle.ToIntPtr(pin)).Target == numbers}");
    pin.Free();
    try { GCHandle.Alloc(new string[1], GCHandleType.Pinned); }
    catch (ArgumentException error) { Console.WriteLine(error.Message); }
}

// Stacks are scanned conservatively, so a few objects may linger.
var table = new ConditionalWeakTable<object, string>();
var kept = new object();
table.Add(kept, "kept");
WeakReference<object>[] weak = Litter(table);
int collections = GC.CollectionCount(GC.MaxGeneration);
GC.Collect();
GC.WaitForPendingFinalizers();
Console.WriteLine($"{Array.FindAll(weak, each => each.TryGetTarget(out _)).Length < 10} {Tracked.Finalized is > 40 and <= 50} {GC.CollectionCount(GC.MaxGeneration) > collections}");
Console.WriteLine(table.TryGetValue(kept, out string note) ? note : "lost");

long before = GC.GetAllocatedBytesForCurrentThread();
GC.KeepAlive(new byte[100_000]);
Console.WriteLine($"{GC.GetAllocatedBytesForCurrentThread() - before >= 100_000} {GC.GetTotalMemory(false) > 0} {GC.GetGCMemoryInfo().TotalAvailableMemoryBytes > 0} {GC.GetTotalPauseDuration() > TimeSpan.Zero}");

byte[] rented = ArrayPool<byte>.Shared.Rent(100);
rented[0] = 1;
ArrayPool<byte>.Shared.Return(rented, clearArray: true);
Console.WriteLine($"{rented.Length} {rented[0]} {ArrayPool<byte>.Shared.Rent(65) == rented} {ArrayPool<byte>.Shared.Rent(1).Length} {ArrayPool<byte>.Shared.Rent(0).Length}");
try { ArrayPool<byte>.Shared.Return(new byte[100]); }
catch (ArgumentException error) { Console.WriteLine(error.Message); }

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference<object>[] Litter(ConditionalWeakTable<object, string> table)
{
    var weak = new WeakReference<object>[100];
    for (int i = 0; i < weak.Length; i++)
    {
        var tracked = new Tracked();
        if (i % 2 == 0) GC.SuppressFinalize(tracked);
        table.Add(tracked, "litter");
        weak[i] = new(tracked);
    }
    return weak;
}

class Tracked { public static int Finalized; ~Tracked() => Finalized++; }
[StructLayout(LayoutKind.Sequential, Pack = 1)] struct Header { public byte Kind; public int Length; }
[StructLayout(LayoutKind.Sequential)] class Record { public byte First = 0; public long Second = 0; }
struct Labels { public string Narrow; [MarshalAs(UnmanagedType.LPWStr)] public string Wide; }
unsafe struct Fixed { public fixed short Values[5]; }

struct Frame
{
    public Header Head;
    public bool IsLast;
    public char Letter;
    [MarshalAs(UnmanagedType.ByValTStr, SizeConst = 6)] public string Name;
    [MarshalAs(UnmanagedType.ByValArray, SizeConst = 2)] public short[] Samples;
}
