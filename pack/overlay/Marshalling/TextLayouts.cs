// Strings. As on Linux, ANSI text is UTF-8.

using System.Runtime.InteropServices;
using System.StubHelpers;
using static System.Runtime.InteropServices.UnmanagedType;

namespace Cilica;

sealed class TextPointerLayout(Func<string, nint> allocate, Func<nint, string?> read, Action<nint> free)
    : PointerLayout<string>
{
#pragma warning disable CS0618 // Obsolete, and still honoured.
    public static TextPointerLayout? Of(UnmanagedType how) => how switch
    {
        LPStr or LPUTF8Str => new(Marshal.StringToCoTaskMemUTF8, Marshal.PtrToStringUTF8, Marshal.FreeCoTaskMem),
        LPWStr or LPTStr => new(Marshal.StringToCoTaskMemUni, Marshal.PtrToStringUni, Marshal.FreeCoTaskMem),
        BStr or TBStr => new(Marshal.StringToBSTR, Marshal.PtrToStringBSTR, Marshal.FreeBSTR),
        AnsiBStr => new(
            static text => AnsiBSTRMarshaler.ConvertToNative(0, text), Marshal.PtrToStringUTF8, Marshal.FreeBSTR),
        _ => null,
    };
#pragma warning restore CS0618

    protected override nint ToNative(string value) => allocate(value);
    protected override string ToManaged(nint pointer) => read(pointer)!;
    protected override void Free(nint pointer) => free(pointer);
}

/// <summary>Text inside a structure, cut so that a zero follows it.</summary>
sealed unsafe class InlineTextLayout(int length, bool isUnicode)
    : NativeLayout(checked(length * (isUnicode ? 2 : 1)), isUnicode ? 2 : 1)
{
    public override void Write(ref byte managed, byte* native)
    {
        if (isUnicode) FixedWSTRMarshaler.ConvertToNative(As<string>(ref managed), (nint)native, length);
        else CSTRMarshaler.ConvertFixedToNative(0, As<string>(ref managed), (nint)native, length);
    }

    public override void Read(ref byte managed, byte* native) =>
        As<string?>(ref managed) = isUnicode
            ? FixedWSTRMarshaler.ConvertToManaged((nint)native, length)
            : CSTRMarshaler.ConvertFixedToManaged((nint)native, length);
}
