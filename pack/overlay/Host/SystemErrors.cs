namespace Cilica;

[Overrides(typeof(Interop.Kernel32))]
static class SystemErrors
{
    /// <summary>There is no system to ask, so this is what the library says when the system has no text.</summary>
    public static string GetMessage(int code, nint module) => $"Unknown error (0x{code:x})";
}
