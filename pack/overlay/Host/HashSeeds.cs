namespace Cilica;

/// <summary>Outside the core library, the string hash's seed comes from OpenSSL.</summary>
[Overrides("System.Marvin")]
static unsafe class HashSeeds
{
    public static ulong GenerateSeed()
    {
        ulong seed;
        Native.FillRandom((byte*)&seed, sizeof(ulong));
        return seed;
    }
}
