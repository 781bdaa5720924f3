// Deflate needs zlib. The library would report its absence as a damaged installation.

extern alias System_IO_Compression;

using Deflater = System_IO_Compression::System.IO.Compression.Deflater;
using Inflater = System_IO_Compression::System.IO.Compression.Inflater;
using ZLib = System_IO_Compression::System.IO.Compression.ZLibNative;

namespace Cilica;

[Overrides(typeof(Deflater))]
static class DeflaterOverrides
{
    internal const string NoZlib = "Deflate, gzip and zlib streams need the native zlib library.";

    public static void Constructor(Deflater self, ZLib.CompressionLevel level, ZLib.CompressionStrategy strategy,
        int windowBits, int memoryLevel)
    {
        // The finalizer expects what the constructor would have made.
        GC.SuppressFinalize(self);
        throw Unsupported.Because(NoZlib);
    }
}

[Overrides(typeof(Inflater))]
static class InflaterOverrides
{
    public static void InflateInit(Inflater self, int windowBits) =>
        throw Unsupported.Because(DeflaterOverrides.NoZlib);
}
