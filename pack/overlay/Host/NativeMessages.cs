// The messages that CoreCLR keeps in its native part.

namespace Cilica;

[Overrides(typeof(Exception))]
static class ExceptionMessageOverrides
{
    public static string GetMessageFromNativeResources(Exception.ExceptionMessageKind kind) => kind switch
    {
        Exception.ExceptionMessageKind.OutOfMemory => "Insufficient memory to continue the execution of the program.",
        Exception.ExceptionMessageKind.ThreadInterrupted => "Thread was interrupted from a waiting state.",
        _ => "Thread was being aborted.",
    };
}

[Overrides(typeof(System.IO.FileLoadException))]
static class FileLoadExceptionOverrides
{
    internal const int NotFound = unchecked((int)0x80070002);

    public static string FormatFileLoadExceptionMessage(string? fileName, int result) =>
        $"Could not load file or assembly '{fileName}'."
        + (result == NotFound ? " The system cannot find the file specified.\n" : "");
}

[Overrides(typeof(TypeLoadException))]
static class TypeLoadExceptionOverrides
{
    public static void SetMessageField(TypeLoadException self) => self._message ??= SR.Arg_TypeLoadException;
}
