// What depends on an object's address survives a collection that compacts the heap.
// test run --mode jit: gc.evacuations >= 3, gc.evacuated_bytes > 10000
// test always gc-stress: it moves objects all the time
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

const int Count = 2000;
Item[] items = Scattered(Count, number => new Item(number));
int[] hashes = [.. items.Select(item => item.GetHashCode())];
var byIdentity = items.ToDictionary(item => item, item => item.Number);
var notes = new ConditionalWeakTable<Item, string>();
foreach (Item item in items) notes.Add(item, $"note {item.Number}");
GCHandle[] handles = [.. items.Select(item => GCHandle.Alloc(item, item.Number % 2 == 0 ? GCHandleType.Normal : GCHandleType.Weak))];
for (int number = 0; number < Count; number += 2) GC.SuppressFinalize(items[number]);

object[] gates = Scattered(300, _ => new object());
byte[][] buffers = Scattered(3, number => number == 0 ? GC.AllocateArray<byte>(8, pinned: true) : new byte[8], gap: 3000);
string[] interned = Scattered(1, number => string.Intern($"made at run time {number}"), gap: 3000);
GCHandle pin = GCHandle.Alloc(buffers[1], GCHandleType.Pinned);
nint[] addresses = [AddressOf(buffers, 0), AddressOf(buffers, 1)];
// The first lock stays thin. The others collide, and inflate their buckets.
Monitor.Enter(gates[0]);
Compact();
for (int index = 1; index < gates.Length; index += 20) Monitor.Enter(gates[index]);
Monitor.Wait(gates[1], 0);
Console.WriteLine($"a constant in code: {Constant.Read()}");

unsafe
{
    byte* native = (byte*)NativeMemory.Alloc(100);
    fixed (byte* bytes = buffers[2])
    {
        Compact();
        (bytes[7], native[99]) = (7, 99);
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        GC.Collect();
    }
    Console.WriteLine($"fixed: {buffers[2][7]}, native: {native[99]}, {GCSettings.LargeObjectHeapCompactionMode}");
}
Console.WriteLine($"compacted: {GC.GetGCMemoryInfo().Compacted}");
Console.WriteLine($"pinned: {addresses[0] == AddressOf(buffers, 0)} {addresses[1] == pin.AddrOfPinnedObject()}");
Console.WriteLine($"hashes: {items.Select(item => item.GetHashCode()).SequenceEqual(hashes)} {items.All(item => byIdentity[item] == item.Number)}");
Console.WriteLine($"handles: {items.All(item => handles[item.Number].Target == item)}");
Console.WriteLine($"dependents: {items.All(item => notes.TryGetValue(item, out string? note) && note == $"note {item.Number}")}");
Console.WriteLine($"locks held: {gates.Count(Monitor.IsEntered)}");
foreach (object gate in gates.Where(Monitor.IsEntered)) Monitor.Exit(gate);
Console.WriteLine($"interned: {ReferenceEquals(interned[0], string.IsInterned($"made at run time {0}"))}");
Constant.Value.Number++;
Console.WriteLine($"a constant in code: {Constant.Read()}");

Array.ForEach(handles, handle => handle.Free());
Array.Clear(items);
byIdentity.Clear();
GC.Collect();
GC.WaitForPendingFinalizers();
// A stale word on a stack may keep a few.
Console.WriteLine($"finalized: {Item.Finalized[0]} of the suppressed, nearly all others: {Item.Finalized[1] > Count / 2 - 10}");

static void Compact() => GC.Collect(GC.MaxGeneration, GCCollectionMode.Forced, blocking: true, compacting: true);

[MethodImpl(MethodImplOptions.NoInlining)]
static nint AddressOf(byte[][] buffers, int index) => Marshal.UnsafeAddrOfPinnedArrayElement(buffers[index], 0);

// Each has garbage after it.
static T[] Scattered<T>(int count, Func<int, T> make, int gap = 4)
{
    var made = new T[count];
    var filler = new List<object>();
    for (int number = 0; number < count; number++)
    {
        for (int left = gap; left > 0; left--) filler.Add(new byte[24]);
        made[number] = make(number);
    }
    return made;
}

sealed class Item(int number)
{
    public static readonly int[] Finalized = new int[2];

    public int Number = number;

    ~Item() => Finalized[Number % 2]++;
}

static class Constant
{
    public static readonly Item Value = new(-2);

    public static int Read()
    {
        int sum = Value.Number;
        for (int round = 0; round < 3000; round++) sum += Number();
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Number() => Value.Number;
}
