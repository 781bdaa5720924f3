// Arrays whose type is known only at run time.

using System.Runtime.InteropServices;
using static System.Reflection.CorElementType;

namespace Cilica;

static unsafe class Arrays
{
    /// <summary>
    /// Where a vector's elements begin. Other arrays add a length and a lower bound for each dimension.
    /// </summary>
    const uint VectorElements = 16;

    public static bool IsVector(Array array) => Shape.Of(array).BaseSize < VectorElements + sizeof(long);

    /// <summary>0 for a vector.</summary>
    public static int BoundedRank(Array array) => (int)(Shape.Of(array).BaseSize - VectorElements) >> 3;

    public static ref byte Elements(Array array) =>
        ref Unsafe.Add(ref array.GetRawData(), (nuint)(Shape.Of(array).BaseSize & ~7u) - sizeof(long));

    public static ref byte Element(Array array, nuint index) =>
        ref Unsafe.Add(ref Elements(array), index * Shape.Of(array).ElementSize);

    public static RuntimeType ElementType(Array array) => Intrinsics.TypeOf(array).Part();

    public static bool HasReferences(Array array) => Intrinsics.TypeOf(array).Has(Trait.References);

    /// <summary>Runs an array's constructor.</summary>
    public static Array Construct(RuntimeType type, ReadOnlySpan<int> arguments)
    {
        if (type.Facts().Form == ELEMENT_TYPE_SZARRAY) return ConstructJagged(type, arguments);
        int rank = type.Facts().Rank;
        bool bounded = arguments.Length == 2 * rank;
        int* lengths = stackalloc int[2 * rank], lowerBounds = lengths + rank;
        for (int i = 0; i < rank; i++)
            (lowerBounds[i], lengths[i]) = bounded ? (arguments[2 * i], arguments[2 * i + 1]) : (0, arguments[i]);
        return Create(type, lengths, lowerBounds);
    }

    static Array ConstructJagged(RuntimeType type, ReadOnlySpan<int> lengths)
    {
        int length = lengths[0];
        Array array = Create(type, &length, null);
        for (int i = 0; lengths.Length > 1 && i < length; i++)
            Unsafe.As<object[]>(array)[i] = Construct(type.Part(), lengths[1..]);
        return array;
    }

    public static Array Create(RuntimeType type, int* lengths, int* lowerBounds)
    {
        int rank = type.Facts().Rank;
        for (int i = 0; i < rank; i++)
        {
            if (lengths[i] < 0) throw new OverflowException();
            if (lowerBounds is not null && (long)lowerBounds[i] + lengths[i] - 1 > int.MaxValue)
                throw new ArgumentOutOfRangeException(null,
                    "Higher indices will exceed Int32.MaxValue because of large lower bound and/or length.");
        }
        // An array of one dimension is a vector exactly when it starts at 0.
        bool isVector = rank == 1 && (lowerBounds is null || lowerBounds[0] == 0);
        if (isVector != (type.Facts().Form == ELEMENT_TYPE_SZARRAY))
            type = Native.ComposeType(isVector ? ELEMENT_TYPE_SZARRAY : ELEMENT_TYPE_ARRAY, 1, [type.Part()]);
        return Native.NewArray(type.m_handle, lengths, lowerBounds);
    }
}

[Overrides(typeof(Array))]
static unsafe class ArrayOverrides
{
    public static Array InternalCreate(RuntimeType element, int rank, int* lengths, int* lowerBounds)
    {
        if (element.IsByRef || element.IsParameter()) throw new NotSupportedException("Type is not supported.");
        if (element.Has(Trait.ByRefLike)) throw new NotSupportedException("Cannot create arrays of ByRef-like values.");
        if (element == typeof(void)) throw new NotSupportedException("Arrays of System.Void are not supported.");
        Type type = rank == 1 ? element.MakeArrayType() : element.MakeArrayType(rank);
        return InternalCreateFromArrayType((RuntimeType)type, rank, lengths, lowerBounds);
    }

    public static Array InternalCreateFromArrayType(RuntimeType type, int rank, int* lengths, int* lowerBounds) =>
        type.Has(Trait.Open)
            ? throw new NotSupportedException("Cannot create arrays of open type.")
            : Arrays.Create(type, lengths, lowerBounds);

    public static CorElementType GetCorElementTypeOfElementType(Array self) =>
        Arrays.ElementType(self).Facts().Primitive;

    public static bool IsValueOfElementType(Array self, object value) =>
        (object)Intrinsics.TypeOf(value) == Arrays.ElementType(self);

    public static nint GetFlattenedIndex(Array self, int index) =>
        GetFlattenedIndex(self, new ReadOnlySpan<int>(in index));

    public static nint GetFlattenedIndex(Array self, ReadOnlySpan<int> indices)
    {
        nint flat = 0;
        for (int dimension = 0; dimension < indices.Length; dimension++)
        {
            int length = self.GetLength(dimension), index = indices[dimension] - self.GetLowerBound(dimension);
            if ((uint)index >= (uint)length) ThrowHelper.ThrowIndexOutOfRangeException();
            flat = flat * length + index;
        }
        return flat;
    }

    public static object? InternalGetValue(Array self, nint index) =>
        Values.Read(BoxableElement(self), ref Arrays.Element(self, (nuint)index));

    public static void InternalSetValue(Array self, object? value, nint index)
    {
        RuntimeType element = BoxableElement(self);
        ref byte slot = ref Arrays.Element(self, (nuint)index);
        if (value is null || element.IsInstanceOfType(value))
        {
            Values.Write(element, ref slot, value);
            return;
        }
        CorElementType from = Intrinsics.TypeOf(value).Facts().Primitive, to = element.Facts().Form;
        if (!RuntimeHelpers.IsPrimitiveType(from) || !RuntimeHelpers.IsPrimitiveType(to))
            throw new InvalidCastException(SR.InvalidCast_StoreArrayElement);
        if (!RuntimeHelpers.CanPrimitiveWiden(from, to)) throw new ArgumentException(SR.Arg_PrimWiden);
        if (from == to)
            Values.Write(element, ref slot, value);
        else
            InvokeUtils.PrimitiveWiden(ref value.GetRawData(), ref slot, from, to);
    }

    public static void Clear(Array array)
    {
        if (array is null) ThrowHelper.ThrowArgumentNullException(ExceptionArgument.array);
        Values.Clear(ref Arrays.Elements(array), array.NativeLength * Shape.Of(array).ElementSize,
            Arrays.HasReferences(array));
    }

    public static void Clear(Array array, int index, int length)
    {
        if (array is null) ThrowHelper.ThrowArgumentNullException(ExceptionArgument.array);
        long first = Arrays.IsVector(array) ? index : (long)index - array.GetLowerBound(0);
        if ((first | (long)length) < 0 || (nuint)(first + length) > array.NativeLength)
            ThrowHelper.ThrowIndexOutOfRangeException();
        Values.Clear(ref Arrays.Element(array, (nuint)first), (nuint)length * Shape.Of(array).ElementSize,
            Arrays.HasReferences(array));
    }

    public static void Initialize(Array self)
    {
        RuntimeType element = Arrays.ElementType(self);
        if (!element.Has(Trait.ValueType) || Members.DefaultConstructor(element) is not (not 0 and var constructor))
            return;
        for (nuint i = 0; i < self.NativeLength; i++)
            ((delegate*<ref byte, void>)constructor)(ref Arrays.Element(self, i));
    }

    static RuntimeType BoxableElement(Array array)
    {
        RuntimeType element = Arrays.ElementType(array);
        return element.IsPointer || element.IsFunctionPointer
            ? throw new NotSupportedException(SR.Arg_TypeNotSupported)
            : element;
    }
}

[Overrides(typeof(RuntimeHelpers))]
static class ArrayHelperOverrides
{
    public static ushort GetElementSize(Array array) => (ushort)Shape.Of(array).ElementSize;

    public static int GetMultiDimensionalArrayRank(Array array) => Arrays.BoundedRank(array);
}

[Overrides(typeof(MemoryMarshal))]
static class ArrayDataOverrides
{
    public static ref byte GetArrayDataReference(Array array) => ref Arrays.Elements(array);
}
