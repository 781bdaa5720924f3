// What the embedding checks load into a running guest.

using System.Runtime.CompilerServices;

namespace Plug;

public sealed class In : TimeProvider
{
    static int loads;

    [ModuleInitializer] internal static void Initialize() => loads++;

    public override long GetTimestamp() => 1000;

    public static string Describe() => "loaded " + loads;

    /// <summary>It needs an assembly that the guest's image does not hold.</summary>
    public static string Power() => global::System.Numerics.BigInteger.Pow(2, 70).ToString();
}
