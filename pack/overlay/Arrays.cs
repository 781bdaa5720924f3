namespace Cilica;

static unsafe class Arrays
{
    public static Array Construct(RuntimeType type, ReadOnlySpan<int> arguments)
    {
        int rank = type.GetArrayRank();
        bool bounded = arguments.Length == 2 * rank;
        int* lengths = stackalloc int[2 * rank], lowerBounds = lengths + rank;
        for (int i = 0; i < rank; i++)
            (lowerBounds[i], lengths[i]) = bounded ? (arguments[2 * i], arguments[2 * i + 1]) : (0, arguments[i]);
        return Native.NewArray(type.m_handle, lengths, lowerBounds);
    }
}
