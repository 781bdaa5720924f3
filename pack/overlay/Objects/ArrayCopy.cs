// Array.Copy: a move of bytes between vectors of one class, and otherwise element by element as the types allow.

namespace Cilica;

[Overrides(typeof(Array))]
static class ArrayCopy
{
    enum Conversion { Refused, None, Cast, Box, Unbox, Widen }

    public static void Copy(Array sourceArray, Array destinationArray, int length)
    {
        ArgumentNullException.ThrowIfNull(sourceArray);
        ArgumentNullException.ThrowIfNull(destinationArray);
        if (Arrays.IsVector(sourceArray) && Arrays.IsVector(destinationArray))
            Array.Copy(sourceArray, 0, destinationArray, 0, length);
        else
            Array.CopyImpl(sourceArray, sourceArray.GetLowerBound(0), destinationArray,
                destinationArray.GetLowerBound(0), length, false);
    }

    public static void Copy(Array source, int sourceIndex, Array destination, int destinationIndex, int length)
    {
        if (source is not null && destination is not null
            && Intrinsics.ClassOf(source) == Intrinsics.ClassOf(destination)
            && Arrays.IsVector(source) && (sourceIndex | destinationIndex | length) >= 0
            && (uint)(sourceIndex + length) <= source.NativeLength
            && (uint)(destinationIndex + length) <= destination.NativeLength)
        {
            nuint size = Shape.Of(source).ElementSize;
            ref byte from = ref Unsafe.Add(ref Unsafe.As<RawArrayData>(source).Data, (uint)sourceIndex * size);
            ref byte to = ref Unsafe.Add(ref Unsafe.As<RawArrayData>(destination).Data, (uint)destinationIndex * size);
            Values.Move(ref to, ref from, (uint)length * size, Arrays.HasReferences(source));
        }
        else
        {
            Array.CopyImpl(source!, sourceIndex, destination!, destinationIndex, length, false);
        }
    }

    public static void CopyImpl(
        Array? sourceArray, int sourceIndex, Array? destinationArray, int destinationIndex, int length, bool reliable)
    {
        ArgumentNullException.ThrowIfNull(sourceArray);
        ArgumentNullException.ThrowIfNull(destinationArray);
        if (sourceArray.Rank != destinationArray.Rank) throw new RankException(SR.Rank_MustMatch);
        ArgumentOutOfRangeException.ThrowIfNegative(length);
        if (!Fits(sourceArray, sourceIndex, length, out nuint from))
            throw new ArgumentException(SR.Arg_LongerThanSrcArray, nameof(sourceArray));
        if (!Fits(destinationArray, destinationIndex, length, out nuint to))
            throw new ArgumentException(SR.Arg_LongerThanDestArray, nameof(destinationArray));

        RuntimeType sourceType = Arrays.ElementType(sourceArray),
        destinationType = Arrays.ElementType(destinationArray);
        Conversion conversion = Classify(sourceType, destinationType);
        if (conversion == Conversion.Refused) throw new ArrayTypeMismatchException(SR.ArrayTypeMismatch_CantAssignType);
        if (conversion == Conversion.None)
        {
            nuint size = (uint)length * (nuint)Shape.Of(sourceArray).ElementSize;
            Values.Move(ref Arrays.Element(destinationArray, to), ref Arrays.Element(sourceArray, from), size,
                Arrays.HasReferences(sourceArray));
            return;
        }
        if (reliable) throw new ArrayTypeMismatchException(SR.ArrayTypeMismatch_ConstrainedCopy);
        for (nuint i = 0; i < (uint)length; i++)
            Convert(conversion, sourceType, ref Arrays.Element(sourceArray, from + i), destinationType,
                ref Arrays.Element(destinationArray, to + i));
    }

    static bool Fits(
        Array array, int index, int length, out nuint first, [CallerArgumentExpression(nameof(index))] string name = "")
    {
        ArgumentOutOfRangeException.ThrowIfLessThan(index, array.GetLowerBound(0), name);
        first = (uint)(index - array.GetLowerBound(0));
        return first + (uint)length <= array.NativeLength;
    }

    static Conversion Classify(RuntimeType from, RuntimeType to)
    {
        if ((object)from == to) return Conversion.None;
        switch (from.IsReference(), to.IsReference())
        {
            case (true, true):
                return from.IsAssignable(to) ? Conversion.None
                    : to.IsAssignable(from) || from.Has(Trait.Interface)
                        || to.Has(Trait.Interface) ? Conversion.Cast : Conversion.Refused;
            case (false, true):
                return from.Has(Trait.ValueType) && from.IsAssignable(to) ? Conversion.Box : Conversion.Refused;
            case (true, false):
                return to.Has(Trait.ValueType) && to.IsAssignable(from) ? Conversion.Unbox : Conversion.Refused;
        }
        CorElementType source = from.Facts().Primitive, destination = to.Facts().Primitive;
        if (!RuntimeHelpers.IsPrimitiveType(source) || !RuntimeHelpers.IsPrimitiveType(destination))
            return from.IsAssignable(to) ? Conversion.None : Conversion.Refused;
        if (Array.GetNormalizedIntegralArrayElementType(source)
            == Array.GetNormalizedIntegralArrayElementType(destination))
            return Conversion.None;
        return RuntimeHelpers.CanPrimitiveWiden(source, destination) ? Conversion.Widen : Conversion.Refused;
    }

    static void Convert(Conversion conversion, RuntimeType from, ref byte source, RuntimeType to, ref byte destination)
    {
        if (conversion == Conversion.Widen)
        {
            InvokeUtils.PrimitiveWiden(ref source, ref destination, from.Facts().Primitive, to.Facts().Primitive);
            return;
        }
        object? value = Values.Read(from, ref source);
        bool fits = value is null
            ? conversion != Conversion.Unbox || to.Has(Trait.Nullable)
            : to.IsInstanceOfType(value);
        if (!fits && conversion == Conversion.Cast)
            throw new InvalidCastException($"Unable to cast object of type '{value!.GetType()}' to type '{to}'.");
        if (!fits) throw new InvalidCastException(SR.InvalidCast_DownCastArrayElement);
        Values.Write(to, ref destination, value);
    }
}
