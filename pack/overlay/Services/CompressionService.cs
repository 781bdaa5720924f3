using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The host functions of <c>cilica-compression</c>. A negative result is an error number.</summary>
static unsafe class CompressionService
{
    const string Library = "cilica.compression";

    [DllImport(Library, EntryPoint = "start_deflate")]
    public static extern long StartDeflate(int level, int window, int memory, int strategy);

    [DllImport(Library, EntryPoint = "start_inflate")]
    public static extern long StartInflate(int window);

    [DllImport(Library, EntryPoint = "start_brotli_encoder")]
    public static extern long StartBrotliEncoder(uint quality, uint window);

    [DllImport(Library, EntryPoint = "start_brotli_decoder")]
    public static extern long StartBrotliDecoder();

    [DllImport(Library, EntryPoint = "run")]
    public static extern long Run(
        long coder, int operation, ReadOnlySpan<byte> input, Span<byte> output, out Progress progress);

    [DllImport(Library, EntryPoint = "finish")]
    public static extern long Finish(long coder);

    [DllImport(Library, EntryPoint = "crc32")]
    public static extern long Crc32(uint start, ReadOnlySpan<byte> bytes);

    /// <summary>The most that one call takes.</summary>
    const int MaxInput = 256 << 10;

#pragma warning disable CS0649 // The service fills it.
    public struct Progress
    {
        public uint Read, Written;
    }
#pragma warning restore CS0649

    /// <summary>
    /// Runs a coder over any amount of input, and advances both buffers. Operation 0 of each coder only takes input.
    /// </summary>
    public static long RunAll(long coder, int operation, ref ReadOnlySpan<byte> input, ref Span<byte> output)
    {
        while (true)
        {
            bool isLast = input.Length <= MaxInput;
            long result = Run(coder, isLast ? operation : 0, isLast ? input : input[..MaxInput], output, out var done);
            input = input[(int)done.Read..];
            output = output[(int)done.Written..];
            if (isLast || result < 0 || done.Read < MaxInput || output.IsEmpty) return result;
        }
    }
}
