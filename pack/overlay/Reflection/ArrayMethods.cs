// The methods that an array type has without metadata.

namespace Cilica;

static unsafe class ArrayMethods
{
    public static bool IsArrayMethod(nint method) => Native.ArrayMethodKind(method) != ArrayMethod.None;

    /// <summary>The one that reflection lists after <paramref name="previous"/>, or 0.</summary>
    public static nint Next(RuntimeType array, ArrayMethod previous)
    {
        if (previous < ArrayMethod.Address) return Native.ArrayMethodOf(array.m_handle, previous + 1);
        int rank = array.Facts().Rank, count = Math.Max(previous - ArrayMethod.Constructor, 0) + rank;
        // A vector has a constructor for each level of vectors inside it. Other arrays take lengths, or bounds and
        // lengths.
        int most = array.IsSZArray ? 0 : 2 * rank;
        for (RuntimeType level = array; level.IsSZArray; level = level.Part()) most++;
        return count <= most ? Native.ArrayMethodOf(array.m_handle, ArrayMethod.Constructor + count) : 0;
    }

    public static MethodAttributes Flags(nint method) =>
        MethodAttributes.Public
            | (Native.ArrayMethodKind(method) > ArrayMethod.Constructor ? MethodAttributes.RTSpecialName : 0);

    /// <summary>The compiler puts a zero after each of these.</summary>
    public static void* Name(nint method) => Unsafe.AsPointer(ref (Native.ArrayMethodKind(method) switch
    {
        ArrayMethod.Get => "Get"u8,
        ArrayMethod.Set => "Set"u8,
        ArrayMethod.Address => "Address"u8,
        _ => ".ctor"u8,
    })._reference);

    public static void Describe(nint method, Signature signature)
    {
        ArrayMethod kind = Native.ArrayMethodKind(method);
        RuntimeType array = Native.MethodOwner(method), element = array.Part();
        int count = kind > ArrayMethod.Constructor
            ? kind - ArrayMethod.Constructor
            : array.Facts().Rank + (kind == ArrayMethod.Set ? 1 : 0);
        signature._arguments = new RuntimeType[count];
        Array.Fill(signature._arguments, (RuntimeType)typeof(int));
        if (kind == ArrayMethod.Set) signature._arguments[^1] = element;
        signature._returnTypeORfieldType = (RuntimeType)(kind switch
        {
            ArrayMethod.Get => element,
            ArrayMethod.Address => element.MakeByRefType(),
            _ => typeof(void),
        });
        signature._managedCallingConventionAndArgIteratorFlags =
            (int)(CallingConventions.Standard | CallingConventions.HasThis);
        signature._pMethod = new(method);
    }

    public static Array Construct(RuntimeType array, void** arguments, int count)
    {
        Span<int> numbers = stackalloc int[count];
        for (int i = 0; i < count; i++) numbers[i] = *(int*)arguments[i];
        return Arrays.Construct(array, numbers);
    }
}
