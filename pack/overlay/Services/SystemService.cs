using System.Runtime.InteropServices;

namespace Cilica;

/// <summary>The host functions of <c>cilica-system</c>. A negative result is an error number.</summary>
static unsafe class SystemService
{
    const string Library = "cilica.system";

    [DllImport(Library, EntryPoint = "variables")]
    public static extern long Variables(Span<char> buffer);

    [DllImport(Library, EntryPoint = "descriptor_kind")]
    public static extern long DescriptorKind(int descriptor);

    [DllImport(Library, EntryPoint = "handle_signal")]
    public static extern long HandleSignal(byte number, bool isHandled);

    [DllImport(Library, EntryPoint = "await_signal")]
    public static extern long AwaitSignal();

    public const int FileDescriptor = 1, SocketDescriptor = 2;

    public static bool IsPresent => Native.HasLibrary(Library);
}
