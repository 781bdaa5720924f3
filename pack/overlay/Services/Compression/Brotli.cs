// The functions of the Brotli library.

extern alias System_IO_Compression_Brotli;

using System.Runtime.InteropServices;
using System_IO_Compression_Brotli::Microsoft.Win32.SafeHandles;
using System_IO_Compression_Brotli::System.IO.Compression;
using Bool = System_IO_Compression_Brotli::Interop.BOOL;

namespace Cilica;

[Overrides(typeof(System_IO_Compression_Brotli::Interop.Brotli))]
static unsafe class BrotliOverrides
{
    const int DecoderFailed = 0, DecoderFinished = 1;

    /// <summary>What a handle points at. The service's coder starts with the first bytes.</summary>
    struct State
    {
        public long Coder, LastResult;
        public uint Quality, Window;
    }

    public static SafeBrotliEncoderHandle BrotliEncoderCreateInstance(nint allocate, nint free, nint opaque) =>
        Create(new SafeBrotliEncoderHandle());

    public static SafeBrotliDecoderHandle BrotliDecoderCreateInstance(nint allocate, nint free, nint opaque) =>
        Create(new SafeBrotliDecoderHandle());

    static T Create<T>(T handle) where T : SafeHandle
    {
        var state = (State*)NativeMemory.Alloc((nuint)sizeof(State));
        *state = new() { Quality = 11, Window = 22 };
        handle.SetHandle((nint)state);
        return handle;
    }

    [Overrides("BrotliEncoderDestroyInstance")]
    [Overrides("BrotliDecoderDestroyInstance")]
    public static void Destroy(nint state)
    {
        if (((State*)state)->Coder > 0) CompressionService.Finish(((State*)state)->Coder);
        NativeMemory.Free((void*)state);
    }

    public static Bool BrotliEncoderSetParameter(
        SafeBrotliEncoderHandle handle, BrotliEncoderParameter parameter, uint value)
    {
        using Descriptor held = new(handle);
        var state = (State*)handle.handle;
        if (state->Coder != 0 || parameter is not (BrotliEncoderParameter.Quality or BrotliEncoderParameter.LGWin))
            return Bool.FALSE;
        (parameter == BrotliEncoderParameter.Quality ? ref state->Quality : ref state->Window) = value;
        return Bool.TRUE;
    }

    public static Bool BrotliEncoderCompressStream(SafeBrotliEncoderHandle handle, BrotliEncoderOperation operation,
        ref nuint inputLength, byte** input, ref nuint outputLength, byte** output, out nuint total)
    {
        using Descriptor held = new(handle);
        var state = (State*)handle.handle;
        if (state->Coder <= 0) state->Coder = CompressionService.StartBrotliEncoder(state->Quality, state->Window);
        total = 0;
        return ToBool(Run(state, (int)operation, ref inputLength, input, ref outputLength, output) >= 0);
    }

    public static int BrotliDecoderDecompressStream(SafeBrotliDecoderHandle handle, ref nuint inputLength, byte** input,
        ref nuint outputLength, byte** output, out nuint total)
    {
        using Descriptor held = new(handle);
        var state = (State*)handle.handle;
        if (state->Coder <= 0) state->Coder = CompressionService.StartBrotliDecoder();
        total = 0;
        return (int)Math.Max(Run(state, 0, ref inputLength, input, ref outputLength, output), DecoderFailed);
    }

    static long Run(State* state, int operation, ref nuint inputLength, byte** input, ref nuint outputLength, byte** output)
    {
        if (state->Coder == -Errno.NoMemory) throw new OutOfMemoryException();
        ReadOnlySpan<byte> source = new(*input, (int)inputLength);
        Span<byte> destination = new(*output, (int)outputLength);
        state->LastResult = CompressionService.RunAll(state->Coder, operation, ref source, ref destination);
        *input += (int)inputLength - source.Length;
        *output += (int)outputLength - destination.Length;
        (inputLength, outputLength) = ((nuint)source.Length, (nuint)destination.Length);
        return state->LastResult == -Errno.NoMemory ? throw new OutOfMemoryException() : state->LastResult;
    }

    public static Bool BrotliEncoderHasMoreOutput(SafeBrotliEncoderHandle handle) => ToBool(LastResult(handle) > 0);

    public static Bool BrotliDecoderIsFinished(SafeBrotliDecoderHandle handle) =>
        ToBool(LastResult(handle) == DecoderFinished);

    static long LastResult(SafeHandle handle)
    {
        using Descriptor held = new(handle);
        return ((State*)handle.handle)->LastResult;
    }

    public static Bool BrotliDecoderDecompress(nuint inputLength, byte* input, nuint* outputLength, byte* output)
    {
        using SafeBrotliDecoderHandle decoder = BrotliDecoderCreateInstance(0, 0, 0);
        nuint room = *outputLength;
        int result = BrotliDecoderDecompressStream(decoder, ref inputLength, &input, ref room, &output, out _);
        *outputLength -= room;
        return ToBool(result == DecoderFinished);
    }

    /// <summary>Room for the input in uncompressed blocks.</summary>
    public static nuint BrotliEncoderMaxCompressedSize(nuint length) => length == 0 ? 2 : length + 4 * (length >> 14) + 6;

    public static Bool BrotliEncoderCompress(
        int quality, int window, int mode, nuint inputLength, byte* input, nuint* outputLength, byte* output)
    {
        ReadOnlySpan<byte> source = new(input, (int)inputLength);
        Span<byte> destination = new(output, (int)*outputLength);
        using SafeBrotliEncoderHandle encoder = BrotliEncoderCreateInstance(0, 0, 0);
        *(State*)encoder.handle = new() { Quality = (uint)quality, Window = (uint)window };
        nuint room = *outputLength;
        Bool succeeded = BrotliEncoderCompressStream(
            encoder, BrotliEncoderOperation.Finish, ref inputLength, &input, ref room, &output, out _);
        if (succeeded == Bool.TRUE && inputLength == 0 && LastResult(encoder) == 0) *outputLength -= room;
        else if (*outputLength < BrotliEncoderMaxCompressedSize((nuint)source.Length)) *outputLength = 0;
        else *outputLength = (nuint)Store(source, destination);
        return ToBool(*outputLength != 0);
    }

    /// <summary>Writes a stream that holds the bytes as they are (RFC 7932, section 9), and gives its length.</summary>
    static int Store(ReadOnlySpan<byte> source, Span<byte> destination)
    {
        const int Block = 1 << 16, Uncompressed = 1 << 19, LastAndEmpty = 3;
        // The first block follows one bit, a zero, which stands for a window of 64 KiB.
        int used = 0;
        for (int shift = 1; !source.IsEmpty; shift = 0)
        {
            int length = Math.Min(source.Length, Block), header = ((length - 1) << 3 | Uncompressed) << shift;
            for (int index = 0; index < 3; index++) destination[used++] = (byte)(header >> 8 * index);
            source[..length].CopyTo(destination[used..]);
            source = source[length..];
            used += length;
        }
        destination[used] = (byte)(used == 0 ? LastAndEmpty << 1 : LastAndEmpty);
        return used + 1;
    }

    static Bool ToBool(bool value) => value ? Bool.TRUE : Bool.FALSE;
}
