// The default comparers and sorters. The library builds them by reflection, because C# cannot pass an unconstrained T
// to a constrained class. An override can claim the constraints, so here the choice folds away and AOT sees the class.
// A read-only static field then tells the JIT the exact class.

namespace Cilica;

[Overrides(typeof(EqualityComparer<>))]
static class DefaultEquality<T> where T : struct, Enum, IEquatable<T>
{
    static readonly EqualityComparer<T> Instance = Unsafe.As<EqualityComparer<T>>(Create());

    public static EqualityComparer<T> get_Default() => Instance;

    public static void StaticConstructor() { }

    static object Create() =>
        typeof(T) == typeof(string) ? new StringEqualityComparer()
        : typeof(IEquatable<T>).IsAssignableFrom(typeof(T)) ? new GenericEqualityComparer<T>()
        : typeof(T).IsEnum ? new EnumEqualityComparer<T>()
        : NullableComparers.Create(typeof(NullableEqualityComparer<>), typeof(T)) ?? new ObjectEqualityComparer<T>();
}

[Overrides(typeof(Comparer<>))]
static class DefaultOrder<T> where T : struct, Enum, IComparable<T>
{
    static readonly Comparer<T> Instance = Unsafe.As<Comparer<T>>(Create());

    public static Comparer<T> get_Default() => Instance;

    public static void StaticConstructor() { }

    static object Create() =>
        typeof(IComparable<T>).IsAssignableFrom(typeof(T)) ? new GenericComparer<T>()
        : typeof(T).IsEnum ? new EnumComparer<T>()
        : NullableComparers.Create(typeof(NullableComparer<>), typeof(T)) ?? new ObjectComparer<T>();
}

static class NullableComparers
{
    /// <summary>
    /// The comparer over the value of a nullable type, and null for any other type. It has no fields to set.
    /// </summary>
    public static object? Create(Type comparer, Type compared)
    {
        var nullable = (RuntimeType)compared;
        if (!nullable.Has(Trait.Nullable)) return null;
        return Native.NewObject(Native.InstantiateType(((RuntimeType)comparer).m_handle, [nullable.Part()]).m_handle);
    }
}

[Overrides(typeof(ArraySortHelper<>))]
static class DefaultSorter<T> where T : IComparable<T>
{
    public static IArraySortHelper<T> CreateArraySortHelper() =>
        typeof(IComparable<T>).IsAssignableFrom(typeof(T)) ? new GenericArraySortHelper<T>() : new ArraySortHelper<T>();
}

[Overrides(typeof(ArraySortHelper<,>))]
static class DefaultSorter<TKey, TValue> where TKey : IComparable<TKey>
{
    public static IArraySortHelper<TKey, TValue> CreateArraySortHelper() =>
        typeof(IComparable<TKey>).IsAssignableFrom(typeof(TKey))
        ? new GenericArraySortHelper<TKey, TValue>()
        : new ArraySortHelper<TKey, TValue>();
}
