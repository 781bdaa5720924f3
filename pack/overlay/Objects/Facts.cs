namespace Cilica;

/// <summary>
/// What the library asks most about a type, in one word, so that a question costs a load and no call.
/// </summary>
readonly struct Facts(nint bits)
{
    const int FormMask = (1 << Layout.FactsPrimitive) - 1, RankMask = (1 << Layout.FactsTraits - Layout.FactsRank) - 1;

    /// <summary>
    /// How a signature would start the type, except that strings and instances of generics are plain classes or
    /// structs.
    /// </summary>
    public CorElementType Form => (CorElementType)(bits & FormMask);

    /// <summary>The same as <see cref="Form"/>, but for an enum that of its integer.</summary>
    public CorElementType Primitive => (CorElementType)(bits >> Layout.FactsPrimitive & FormMask);

    /// <summary>0 unless it is an array.</summary>
    public int Rank => (int)bits >> Layout.FactsRank & RankMask;

    public Trait Traits => (Trait)((uint)bits >> Layout.FactsTraits);

    /// <summary>The size of a variable.</summary>
    public int Size => (int)(bits >> Layout.FactsSize);
}

static class TypeFacts
{
    // CoreCLR keeps a handle in this field. Here it is free.
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Facts Facts(this RuntimeType type) => new(type.m_cache != 0 ? type.m_cache : Load(type));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool Has(this RuntimeType type, Trait any) => (type.Facts().Traits & any) != 0;

    public static RuntimeType Part(this RuntimeType type) => type.State().FirstPart;

    public static bool IsAssignable(this RuntimeType from, RuntimeType to) =>
        (object)from == to || Native.IsAssignable(from.m_handle, to.m_handle);

    /// <summary>Its values are object references.</summary>
    public static bool IsReference(this RuntimeType type) =>
        type.Facts().Form is CorElementType.ELEMENT_TYPE_CLASS or CorElementType.ELEMENT_TYPE_SZARRAY
            or CorElementType.ELEMENT_TYPE_ARRAY;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static nint Load(RuntimeType type) => type.m_cache = Native.TypeFacts(type.m_handle);
}
