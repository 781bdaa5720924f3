// zlib's stream functions, for the compression streams and for WebSockets.

extern alias System_IO_Compression;

using static System_IO_Compression::System.IO.Compression.ZLibNative;

namespace Cilica;

[Overrides("Interop+ZLib")]
static unsafe class ZLibOverrides
{
    public static ErrorCode DeflateInit2_(ZStream* stream, CompressionLevel level, CompressionMethod method,
        int windowBits, int memoryLevel, CompressionStrategy strategy)
    {
        long coder;
        bool hasCollected = false;
        do coder = CompressionService.StartDeflate((int)level, windowBits, memoryLevel, (int)strategy);
        while (Errno.ShouldRetry(coder, ref hasCollected));
        return Start(stream, coder);
    }

    public static ErrorCode InflateInit2_(ZStream* stream, int windowBits)
    {
        long coder;
        bool hasCollected = false;
        do coder = CompressionService.StartInflate(windowBits);
        while (Errno.ShouldRetry(coder, ref hasCollected));
        return Start(stream, coder);
    }

    public static ErrorCode InflateReset2_(ZStream* stream, int windowBits)
    {
        End(stream);
        return InflateInit2_(stream, windowBits);
    }

    [Overrides("Deflate")]
    [Overrides("Inflate")]
    public static ErrorCode Run(ZStream* stream, FlushCode flush)
    {
        ReadOnlySpan<byte> input = new((void*)stream->nextIn, (int)stream->availIn);
        Span<byte> output = new((void*)stream->nextOut, (int)stream->availOut);
        long result = CompressionService.RunAll(stream->internalState, (int)flush, ref input, ref output);
        stream->nextIn += (nint)(stream->availIn - input.Length);
        stream->nextOut += (nint)(stream->availOut - output.Length);
        (stream->availIn, stream->availOut) = ((uint)input.Length, (uint)output.Length);
        return Code(result);
    }

    [Overrides("DeflateEnd")]
    [Overrides("InflateEnd")]
    public static ErrorCode End(ZStream* stream)
    {
        if (stream->internalState != 0) CompressionService.Finish(stream->internalState);
        stream->internalState = 0;
        return ErrorCode.Ok;
    }

    public static uint crc32(uint start, byte* bytes, int length) =>
        (uint)CompressionService.Crc32(start, new(bytes, length));

    static ErrorCode Start(ZStream* stream, long coder)
    {
        stream->internalState = (nint)Math.Max(coder, 0);
        return Code(Math.Min(coder, 0));
    }

    static ErrorCode Code(long result) => -result switch
    {
        <= 0 => (ErrorCode)result,
        Errno.WouldBlock => ErrorCode.BufError,
        Errno.BadMessage => ErrorCode.DataError,
        Errno.NoMemory => ErrorCode.MemError,
        _ => ErrorCode.StreamError,
    };
}

/// <summary>The library catches whatever starting a stream throws, and would report a damaged installation.</summary>
[Overrides(typeof(System_IO_Compression::System.SR))]
static class ZLibMessageOverrides
{
    public static string get_ZLibErrorDLLLoadError()
    {
        // Without the service, any call of it throws in the API's name.
        CompressionService.Crc32(0, []);
        return "The compression stream could not be started.";
    }
}
