// The machine's name, and its one user.

using System.Runtime.InteropServices;
using static Interop.Sys;

namespace Cilica;

[Overrides("Interop+Sys")]
static unsafe class IdentityOverrides
{
    const string User = "root";

    public static string GetHostName() =>
        Environment.GetEnvironmentVariable("HOSTNAME") is { Length: > 0 } name ? name : "cilica";

    [Overrides("GetEUid")]
    [Overrides("GetEGid")]
    public static uint Number() => 0;

    public static bool IsMemberOfGroup(uint number) => number == 0;

    [Overrides("GetUserNameFromPasswd")]
    [Overrides("GetGroupName")]
    public static string Name(uint number) => number == 0 ? User : "";

    public static bool TryGetGroupName(uint number, out string? name) => (name = number == 0 ? User : null) is not null;

    /// <summary>The constants lie in the image, and end in a zero.</summary>
    public static int GetPwUidR(uint number, out Passwd entry, byte* buffer, int length)
    {
        entry = default;
        entry.Name = (byte*)Unsafe.AsPointer(ref MemoryMarshal.GetReference("root"u8));
        entry.HomeDirectory = (byte*)Unsafe.AsPointer(ref MemoryMarshal.GetReference("/root"u8));
        return number == 0 ? 0 : -1;
    }
}
