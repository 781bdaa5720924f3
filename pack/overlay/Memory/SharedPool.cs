using System.Buffers;
using System.Numerics;
using System.Threading;

namespace Cilica;

[Overrides(typeof(ArrayPool<>))]
static class ArrayPoolOverrides<T>
{
    public static ArrayPool<T> get_Shared() => SharedPool<T>.Instance;

    public static void StaticConstructor() { }
}

/// <summary>
/// Keeps two arrays of each power-of-two length, up to a megabyte each. That bounds what it holds, so unlike the stock
/// pool it needs no thread statics and no trimming after collections.
/// </summary>
sealed class SharedPool<T> : ArrayPool<T>
{
    const int SmallestLog2 = 4, LargestLog2 = 20, LargestBytes = 1 << LargestLog2;

    public static readonly SharedPool<T> Instance = new();

    struct Bucket
    {
        public object? First, Second;
    }

    readonly Bucket[] buckets = new Bucket[LargestLog2 - SmallestLog2 + 1];

    static int BucketFor(int length) =>
        BitOperations.Log2((uint)length - 1 | (1 << SmallestLog2) - 1) - (SmallestLog2 - 1);

    public override T[] Rent(int minimumLength)
    {
        int index = BucketFor(minimumLength);
        if ((uint)index >= (uint)buckets.Length) return RentUnpooled(minimumLength);
        ref Bucket bucket = ref buckets[index];
        object? kept = Interlocked.Exchange(ref bucket.First, null) ?? Interlocked.Exchange(ref bucket.Second, null);
        return Unsafe.As<T[]?>(kept) ?? new T[1 << SmallestLog2 << index];
    }

    static T[] RentUnpooled(int minimumLength)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(minimumLength);
        return minimumLength == 0 ? [] : new T[minimumLength];
    }

    public override void Return(T[] array, bool clearArray = false)
    {
        if (array is null) ThrowHelper.ThrowArgumentNullException(ExceptionArgument.array);
        int index = BucketFor(array.Length);
        if (clearArray) Array.Clear(array);
        if ((uint)index >= (uint)buckets.Length) return;
        if (array.Length != 1 << SmallestLog2 << index) ThrowForeign();
        if (array.Length > LargestBytes / Unsafe.SizeOf<T>()) return;

        // Of two threads that race here, one's array is simply not kept.
        ref Bucket bucket = ref buckets[index];
        if (bucket.First is null) bucket.First = array; else bucket.Second = array;
    }

    static void ThrowForeign() => throw new ArgumentException(SR.ArgumentException_BufferNotFromPool, "array");
}
